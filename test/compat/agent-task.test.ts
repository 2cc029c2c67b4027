import assert from 'node:assert/strict';
import { fails, NO_PUSH, passes, TASK_FILE, useCommands } from '../support/commands';
import { useNix } from '../support/nix';
import { needSandbox } from '../support/tools';
import { script, SOLVE } from '../support/world';

describe('agent-task in git', () => {
  const makeWorld = useCommands();
  const fileOf = (world, commit) => world.git('show', '--name-only', '--format=', commit);
  const branches = (world) => world.git('branch', '--format=%(refname:short)').split('\n');
  const editor = (world, commands, name = 'edit') =>
    world.write(`../bin/${name}`, `#!/bin/sh\n${commands}\n`, 0o755);

  it('commits the task alone to a new branch, follows it up, and leaves the checkout as it was', async function () {
    const world = makeWorld(this);
    world.git('remote', 'add', 'origin', 'https://me:s3cret@example.com/a/b.git');
    world.write('staged.txt', 'staged\n');
    world.git('add', 'staged.txt');
    world.write('notes.txt', 'unstaged\n');
    const before = world.checkout();
    await passes(
      world.agentTask(['--prompt', '  修复 it\r\nnow', 'fix', NO_PUSH], {
        cwd: world.path('test'),
        env: { TZ: 'Asia/Tokyo' },
      }),
    );
    assert.deepEqual(world.checkout(), before);
    const file = fileOf(world, 'fix');
    const [, year, month, day, hour, minute] = /(\d+)\/(\d+)\/(\d+)-(\d\d)(\d\d)-fix$/.exec(file);
    assert.match(file, TASK_FILE);
    assert.ok(Math.abs(Date.UTC(+year, +month - 1, +day, +hour, +minute) - Date.now()) < 300_000);
    assert.equal(
      world.git('log', '-1', '--format=%B', 'fix'),
      'Task: 修复 it\n\nStart-Agent-Branch: fix\nTarget-Remote: https://example.com/a/b.git\nAgent-Base-Branch: main',
    );

    world.git('switch', '-q', 'fix');
    await passes(
      world.agentTask([
        `--prompt-file=${world.write('../more.txt', '\uFEFFMore\r\n')}`,
        '--push-to-remote',
        'N',
      ]),
    );
    assert.equal(world.read(file), '  修复 it\nnow\n--- FOLLOW UP TASK ---\nMore\n');
    assert.equal(world.git('show', '--name-only', '--format=%B'), `Follow-up task\n\n\n${file}`);
    assert.equal(world.git('status', '--short'), ' M notes.txt\nA  staged.txt');
  });

  it('works from a detached HEAD and in a linked worktree, and records origin’s first URL in full, as HTTPS', async function () {
    const world = makeWorld(this);
    world.git('remote', 'add', 'origin', 'git@example.com:a/b.git');
    world.git('remote', 'set-url', '--add', 'origin', 'git@example.com:mirror.git');
    world.git('switch', '-q', '--detach');
    await passes(world.agentTask(['one', '--prompt=One', NO_PUSH]));
    assert.equal(world.git('branch', '--show-current'), '');
    world.git('config', '--replace-all', 'remote.origin.url', 'short:a/b.git');
    world.git('config', 'url.ssh://git@example.com:2222/.insteadOf', 'short:');
    world.git('worktree', 'add', '-q', '-b', 'side', 'ignored/linked');
    world.git('-C', 'ignored/linked', 'commit', '-q', '--allow-empty', '-m', 'Side');
    await passes(world.agentTask(['two', '--prompt=Two', NO_PUSH], { cwd: world.path('ignored/linked') }));
    assert.equal(world.git('rev-parse', 'two^'), world.git('rev-parse', 'side'));
    for (const name of ['one', 'two'])
      assert.match(
        world.git('log', '-1', '--format=%B', name),
        /^Target-Remote: https:\/\/example.com\/a\/b.git$/m,
      );
  });

  it('refuses wrong usage before it opens the editor or writes anything', async function () {
    const world = makeWorld(this);
    world.env.EDITOR = editor(world, 'echo > "$HOME/opened"');
    world.git('branch', 'taken');
    const cases = [
      [['a/b'], 'stdout', /Invalid branch name/],
      [['a..b'], 'stdout', /'a\.\.b' is not a valid branch name/],
      [['taken'], 'stdout', /'taken' already exists/],
      [['master'], 'stdout', /main branch/],
      [[], 'stderr', /Refusing to run on the main branch/],
      [['x', '--nope'], 'stderr', /unknown option '--nope'/],
      [['x', '--push-to-remote=maybe'], 'stderr', /Invalid value for --push-to-remote: 'maybe'/],
      [['x', '--prompt=a', '--prompt-file=notes.txt'], 'stderr', /cannot be used with/],
      [['x', '--prompt-file=none'], 'stderr', /There is no file none/],
      [['y', '--prompt= \n'], 'stderr', /The task is empty/],
      [['x', '-s', 'ci'], 'stderr', /does not contain a flake.nix/],
      [['--devshell=ci'], 'stderr', /only supported when creating a new branch/],
    ] as const;
    await Promise.all(
      cases.map(([args, stream, pattern]) => fails(world.agentTask([...args]), stream, pattern)),
    );
    world.write('../home/nobody', '[user]\nuseConfigOnly = true\n');
    const nobody = { env: { GIT_CONFIG_GLOBAL: world.path('../home/nobody') } };
    await fails(world.agentTask(['x'], nobody), 'stdout', /git does not know who you are/);
    await fails(world.agentTask(['x'], { env: { PATH: world.home } }), 'stderr', /git was not found/);
    world.git('switch', '-q', 'taken');
    await fails(world.agentTask(), 'stderr', /taken is not a task's branch/);
    world.commit({ one: '1', two: '2' }, 'Start-Agent-Branch: taken');
    await fails(world.agentTask(), 'stderr', /exactly one file/);
    await fails(world.agentTask(['x'], { cwd: world.home }), 'stdout', /Could not find repository root/);
    world.write('../home/.bzr/branch-format', '');
    await fails(
      world.agentTask(['x'], { cwd: world.home }),
      'stdout',
      /Bazaar checkout, which is not supported/,
    );
    assert.deepEqual([branches(world), world.has('../home/opened')], [['main', 'taken'], false]);
  });

  it('opens $EDITOR or the first editor it finds, and takes out only the hint', async function () {
    const world = makeWorld(this);
    await fails(world.agentTask(['none', NO_PUSH]), 'stderr', /No editor was found/);
    editor(world, 'echo vi > "$1"', 'vi');
    editor(world, 'echo micro > "$1"', 'micro');
    await passes(world.agentTask(['found', NO_PUSH], { env: { VISUAL: 'vi' } }));
    assert.equal(world.git('show', `found:${fileOf(world, 'found')}`), 'micro');

    editor(
      world,
      'git branch --list typed > "$HOME/seen"; echo "$2" >> "$HOME/seen"; cp "$2" "$HOME/draft"\n' +
        '{ printf "# %s\\nText" "$1"; cat "$HOME/draft"; } > "$2"',
    );
    await passes(world.agentTask(['typed', NO_PUSH], { env: { EDITOR: 'edit "A title"' } }));
    assert.match(world.read('../home/seen'), /^ {2}typed\n.*\.txt\n$/);
    assert.match(world.read('../home/draft'), /^\n(# .*\n){3}$/);
    world.git('switch', '-q', 'typed');
    assert.equal(world.read(fileOf(world, 'typed')), '# A title\nText');
    await fails(world.agentTask(['blank'], { env: { EDITOR: ':' } }), 'stderr', /The task is empty[^\n]*\n$/);
    assert.deepEqual(branches(world), ['found', 'main', 'typed']);
  });

  it('keeps the typed text when the editor or the commit fails', async function () {
    const world = makeWorld(this);
    const kept = async (args, commands, pattern) => {
      const { stderr } = await fails(
        world.agentTask(args, { env: { EDITOR: `ME=$PPID ${editor(world, commands)}` } }),
        'stderr',
        pattern,
      );
      return world.read(/--prompt-file (.*)/.exec(stderr)[1]).trim();
    };
    assert.equal(await kept(['x'], 'echo One >> "$1"; exit 3', /exited with code 3/), 'One');
    assert.equal(
      await kept(['x'], 'echo Ctrl+C > "$1"; kill -INT $ME; exit 130', /exited with code 130/),
      'Ctrl+C',
    );
    world.git('config', 'commit.gpgSign', 'true');
    world.git('config', 'gpg.program', editor(world, 'exit 1', 'signer'));
    assert.equal(await kept(['x'], 'echo Two > "$1"', /commit-tree failed/), 'Two');
    assert.deepEqual(branches(world), ['main']);

    world.git('config', 'commit.gpgSign', 'false');
    world.oldTask('old', 'Old');
    world.write('.git/hooks/pre-commit', '#!/bin/sh\necho "Not today" >&2; exit 1\n', 0o755);
    assert.equal(await kept([], 'echo Three > "$1"', /Not today/), 'Three');
    assert.equal(world.git('status', '--short'), '');
  });

  it('asks whether to push, runs the pre-push hook, and keeps the task when it cannot push', async function () {
    const world = makeWorld(this);
    await fails(
      world.agentTask(['alone', '--prompt=x', '--push-to-remote=1']),
      'stderr',
      /no remote "origin"/,
    );
    const origin = world.addOrigin();
    const hook = 'echo "$GIT_ASKPASS ${GIT_TERMINAL_PROMPT:-prompts}" > "$HOME/hook"; [ -z "$REFUSE" ]';
    world.write('.git/hooks/pre-push', `#!/bin/sh\n${hook}\n`, 0o755);
    const asked = await passes(
      world.agentTask(['enter', '--prompt=x'], { input: '\n', env: { GIT_ASKPASS: 'mine' } }),
    );
    assert.ok(asked.startsWith('Push to default remote? [Y/n]: '));
    assert.equal(world.read('../home/hook'), 'mine prompts\n');
    assert.equal(world.git('rev-parse', '--abbrev-ref', 'enter@{upstream}'), 'origin/enter');
    await passes(world.agentTask(['yes', '--prompt=x'], { input: 'Yep' }));
    await passes(world.agentTask(['no', '--prompt=x'], { input: 'no\n' }));
    await fails(
      world.agentTask(['ended', '--prompt=x']),
      'stderr',
      /use --push-to-remote.*\n.*committed on ended/,
    );
    await fails(
      world.agentTask(['refused', '--prompt=x', '--push-to-remote=YES'], { env: { REFUSE: '1' } }),
      'stderr',
      /git push failed/,
    );
    assert.equal(origin('branch', '--format=%(refname:short)'), 'enter\nyes');
    for (const name of ['alone', 'no', 'ended', 'refused']) assert.match(fileOf(world, name), TASK_FILE);

    world.git('switch', '-q', '--detach', 'enter');
    await passes(world.agentTask(['--prompt=More', '--push-to-remote=y']));
    assert.equal(origin('log', '-1', '--format=%s', 'enter'), 'Follow-up task');
  });

  it('checks a dev shell by a scan of flake.nix, or with nix where there is one', async function () {
    const world = makeWorld(this);
    world.commit({
      'flake.nix': `{ outputs = _: {
        devShells.x86_64-linux.plain = { };
        devShells.x86_64-linux.\${"com" + "puted"} = { };
        # devShells.x86_64-linux.gone = { };
      }; }`,
    });
    const start = (name, shell) => world.agentTask([name, '--devshell', shell, '--prompt=x', NO_PUSH]);
    await passes(start('scanned', 'plain'));
    await fails(
      start('x', 'computed'),
      'stderr',
      /Dev shell 'computed' not found in flake.nix. It has: plain\./,
    );
    useNix(this, world);
    await passes(start('evaluated', 'computed'));
    await fails(start('x', 'gone'), 'stderr', /It has: computed, plain\./);
    assert.match(
      world.git('log', '-1', '--format=%B', 'evaluated'),
      /^Start-Agent-Branch: evaluated\nDev-Shell: computed$/m,
    );
    assert.deepEqual(
      [branches(world), world.git('branch', '--show-current')],
      [['evaluated', 'main', 'scanned'], 'main'],
    );
  });

  it('signs the start commit where git is set to sign', async function () {
    const world = makeWorld(this, ['ssh-keygen']);
    world.exec('ssh-keygen', '-q', '-t', 'ed25519', '-N', '', '-f', '../key');
    for (const setting of [
      ['gpg.format', 'ssh'],
      ['user.signingKey', world.path('../key')],
      ['commit.gpgSign', 'yes'],
    ])
      world.git('config', ...setting);
    await passes(world.agentTask(['signed', '--prompt=x', NO_PUSH]));
    assert.match(
      world.git('cat-file', 'commit', 'signed'),
      /BEGIN SSH SIGNATURE[^]*^Start-Agent-Branch: signed$/m,
    );
    assert.match(fileOf(world, 'signed'), TASK_FILE);
  });

  it('setup prints the versions of codex and goose', async function () {
    const world = makeWorld(this);
    editor(world, 'echo "codex-cli 1.2 $1"', 'codex');
    const printed = await passes(world.agentTask(['setup'], { cwd: world.home }));
    assert.equal(printed, 'codex: codex-cli 1.2 --version\ngoose: not found\n');
  });

  it("shares its tasks with taskyard, and never pushes that one's snapshot", async function () {
    needSandbox(this);
    const world = makeWorld(this);
    world.env.PATH = world.fullPath;
    const origin = world.addOrigin();
    await passes(world.agentTask(['mine', '--prompt', script(SOLVE), NO_PUSH]));
    assert.deepEqual(
      (await world.ok('list')).tasks.map(({ name }) => name),
      ['mine'],
    );
    assert.equal((await world.ok('start', 'mine', '--wait')).state, 'ready');

    world.write('private.txt', 'uncommitted\n');
    await world.ok('new', 'agent/theirs', '--prompt', 'First', '--no-run');
    // As an earlier release left it, with the snapshot on the branch.
    world.git(
      'switch',
      '-qfC',
      'agent/theirs',
      world.git('for-each-ref', '--format=%(refname)', 'refs/taskyard/theirs-*'),
    );
    const snapshot = /snapshot of uncommitted work \(Agent-Snapshot\)/;
    await fails(world.agentTask(['--prompt', script(SOLVE), '--push-to-remote=true']), 'stderr', snapshot);
    assert.match(
      (await fails(world.getTask(['--autopush']), 'stdout', snapshot)).stdout,
      /First\nYour current task is:\nDo the job/,
    );
    assert.equal(origin('branch'), '');
    world.git('switch', '-q', 'main');
    assert.equal((await world.ok('start', 'theirs', '--wait')).state, 'ready');

    await world.ok('land', 'mine');
    await fails(world.getTask(), 'stdout', /not currently on an agent task branch/);
  });
});
