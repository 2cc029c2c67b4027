import assert from 'node:assert/strict';
import path from 'node:path';
import { needSandbox } from '../support/tools';
import { script, SOLVE, useWorlds } from '../support/world';

describe('task commits', () => {
  const makeWorld = useWorlds();
  const create = (world, prompt, ...args) => world.ok('new', ...args, `--prompt=${prompt}`, '--no-run');

  it('puts the task above a snapshot of uncommitted work, in the format of agents-workflow', async () => {
    const world = makeWorld();
    world.git('remote', 'add', 'origin', 'https://user:a-token@example.com/team/project.git');
    world.write('answer.txt', 'edited\n');
    const task = await create(world, 'Mend it\n\nIn detail.', 'topic/fix');

    assert.deepEqual([task.state, task.branch, task.base], ['created', 'topic/fix', 'main']);
    assert.match(task.task_file, /^\.agents\/tasks\/\d{4}\/\d\d\/\d\d-\d{4}-topic-fix$/);
    assert.equal(world.git('show', '--format=', '--name-only', 'topic/fix'), task.task_file);
    assert.equal(world.git('show', `topic/fix:${task.task_file}`), 'Mend it\n\nIn detail.');
    const trailers = 'Start-Agent-Branch: topic/fix\nTarget-Remote: https://example.com/team/project.git';
    assert.equal(
      world.git('log', '-1', '--format=%B', 'topic/fix'),
      `Task: Mend it\n\n${trailers}\nAgent-Base-Branch: main`,
    );
    assert.equal(world.git('rev-parse', 'topic/fix^'), world.git('rev-parse', 'main'));
    const work = world.git('for-each-ref', '--format=%(refname)', 'refs/taskyard/topic-*');
    assert.equal(world.git('show', `${work}^:answer.txt`), 'edited');
    assert.deepEqual(task.uncommitted, { files: ['answer.txt'], count: 1, left_out: [] });
    await create(world, 'Mend it', 'clean', '--clean');
    assert.equal(world.git('rev-parse', 'clean^'), world.git('rev-parse', 'main'));
  });

  it('gives any title a valid branch of its own, and shows it as typed', async () => {
    const world = makeWorld();
    const titles = ['修复登录问题', '🎉🎉', '-rf everything', '-rf everything', '$(icon) <b>bold</b>'];
    for (const title of titles) world.git('check-ref-format', '--branch', (await create(world, title)).name);
    const { tasks } = await world.ok('list');
    assert.deepEqual(
      tasks.map(({ title }) => title),
      titles,
    );
    assert.equal(new Set(tasks.map(({ name }) => name)).size, titles.length);
  });

  it('reads a prompt file with a BOM and CRLF, and stdin, like a clean one', async () => {
    const world = makeWorld();
    await world.ok(
      'new',
      'file',
      '--no-run',
      '--prompt-file',
      world.write('../p.md', '\uFEFFOne\r\n\r\nTwo\r\n'),
    );
    await world.run(['new', 'stdin', '--no-run', '--prompt-file', '-'], { input: 'One\n\nTwo\n' });
    for (const { name, task_file } of (await world.ok('list')).tasks) {
      assert.equal(world.git('show', `${name}:${task_file}`), 'One\n\nTwo');
    }
    assert.equal((await world.ok('list')).tasks.length, 2);
  });

  it('asks $EDITOR, and keeps what was typed if the task cannot be made', async () => {
    const world = makeWorld();
    world.env.EDITOR = 'sh -c \'echo Typed with care > "$0"\'';
    assert.equal((await world.ok('new', '--no-run')).title, 'Typed with care');
    world.env.EDITOR = 'sh -c \'echo Typed again > "$0"; git branch taken\'';
    const { error } = await world.refused(2, 'usage', 'new', 'taken', '--no-run');
    assert.equal(world.read(/--prompt-file (.*)/.exec(error.message)[1]), 'Typed again\n');
  });

  const MISUSES: [string[], RegExp][] = [
    [['new', '--prompt', ' \n'], /empty/],
    [['new'], /--prompt/],
    [['new', '--prompt', 'a', '--prompt-file', 'b'], /cannot be used with/],
    [['new', '--prompt-file', 'missing.md'], /no file missing\.md/],
    [['new', 'bad name', '--prompt', 'a'], /not a valid branch name/],
    [['new', 'main', '--prompt', 'a'], /main/],
    [['new', '--prompt', 'a', '--launcher', 'nobody'], /Choose one of: shell/],
    [['new', '--prompt', 'a', '--sandbox', 'chroot'], /Allowed choices/],
    [['new', '--prompt', 'a', '--check', ' '], /blank check/],
    [['show', 'nothing'], /no task "nothing"/],
    [['lnad'], /Did you mean land/],
    [['login', 'shell'], /has no login/],
  ];
  it('refuses wrong usage with exit 2, and writes nothing', async () => {
    const world = makeWorld();
    for (const [args, message] of MISUSES) {
      assert.match((await world.refused(2, 'usage', ...args)).error.message, message);
    }
    assert.equal(world.git('for-each-ref', '--format=%(refname)'), 'refs/heads/main');
    const outside = await world.run(['list'], { cwd: world.home });
    assert.deepEqual([outside.code, /not in a git checkout/.test(outside.stderr)], [2, true]);
  });

  it('says what to do with no commit, no identity, or a rebase under way', async () => {
    const refusal = async (world) => (await world.refused(1, 'git', 'new', '--prompt', 'a')).error.message;
    const world = makeWorld({}, null);
    assert.match(await refusal(world), /git commit --allow-empty/);
    for (const text of ['1', '2']) world.commit({ file: text });
    assert.throws(() => world.git('rebase', '--exec', 'false', 'HEAD^'));
    assert.match(await refusal(world), /git rebase --continue/);
    world.git('rebase', '--abort');
    world.write('../home/.gitconfig', '[user]\nuseConfigOnly = true\n');
    assert.match(await refusal(world), /git config --global user\.name/);
  });

  describe('in odd repositories', () => {
    before(function () {
      needSandbox(this);
    });

    it('lists a task that arrives by git fetch, and runs it', async () => {
      const world = makeWorld();
      const origin = world.repo;
      world.git('clone', '-q', '.', '../clone');
      await create(world, script(SOLVE, 'From elsewhere'), 'fetched');
      world.repo = path.join(world.dir, 'clone');
      assert.deepEqual((await world.ok('list')).tasks, []);
      world.git('fetch', '-q');

      const [task] = (await world.ok('list')).tasks;
      assert.deepEqual([task.name, task.title, task.state], ['fetched', 'From elsewhere', 'created']);
      await world.ok('start', 'fetched', '--wait');
      await world.ok('land', 'fetched');
      assert.deepEqual(
        [world.read('answer.txt'), world.read(path.join(origin, 'answer.txt'))],
        ['42\n', '41\n'],
      );
    });

    const SHAPES = {
      'a linked worktree': (world) => world.git('worktree', 'add', '-q', '-b', 'side', '../other'),
      'a shallow clone': (world) => world.git('clone', '-q', '--depth=1', `file://${world.repo}`, '../other'),
      'a partial clone': (world) => {
        world.git('config', 'uploadpack.allowFilter', 'true');
        world.git('clone', '-q', '--filter=blob:none', `file://${world.repo}`, '../other');
      },
      'a clone that borrows objects': (world) => world.git('clone', '-q', '--shared', '.', '../other'),
    };
    for (const [shape, make] of Object.entries(SHAPES)) {
      it(`does and lands a task in ${shape}, where git speaks German`, async () => {
        const world = makeWorld();
        world.commit({ 'notes.txt': 'second\n' });
        make(world);
        world.repo = path.join(world.dir, 'other');
        world.env.LANGUAGE = 'de';
        assert.match(world.git('status'), /^Auf Branch/);
        await world.ready('fix', `git log --oneline && ${SOLVE} && git commit -qam Solve`);
        await world.ok('land', 'fix');
        assert.deepEqual([world.read('answer.txt'), world.git('status', '--short')], ['42\n', '']);
      });
    }

    it('asks where to land a task that began on a detached HEAD', async () => {
      const world = makeWorld();
      world.git('switch', '-q', '--detach');
      await world.ready('fix', SOLVE);
      assert.match((await world.refused(2, 'usage', 'land', 'fix')).error.message, /--onto/);
      await world.ok('land', 'fix', '--onto', 'main');
      assert.equal(world.git('show', 'main:answer.txt'), '42');
    });
  });
});
