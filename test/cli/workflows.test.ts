import assert from 'node:assert/strict';
import { needSandbox } from '../support/tools';
import { CHECK, SAMPLE, script, SOLVE, useWorlds } from '../support/world';

describe("workflows in Taskyard's own tasks", () => {
  const makeWorld = useWorlds();
  before(function () {
    needSandbox(this);
  });

  it('run in the sandbox, after the set-up scripts, and get-task repeats the task there', async () => {
    const log = (name) => `#!/bin/sh\nmkdir -p ignored; echo "${name} $PARTS" >> ignored/phases\n`;
    const world = makeWorld(
      {
        checks: [CHECK, 'test "$(cat "$HOME/prepared")" = api,db'],
      },
      {
        ...SAMPLE,
        '.agents/workflows/where':
          '#!/bin/sh\necho "for $1 in $HOME after $(tail -1 ignored/phases)"\necho @agent-setup PARTS+=db\n',
        '.agents/common-pre-setup': `${log('pre')}git init -q tool\n`,
        '.agents/command-setup': `${log('own')}echo 'sudo: not found'; exit 1\n`,
        '.agents/tasks/2025/01/02-0304-earlier': 'An earlier task\n',
        '.agents/codex-setup': log('codex'),
        '.agents/common-post-setup': `${log('post')}echo "$PARTS" > "$HOME/prepared"\n`,
      },
    );
    const work = `${SOLVE}; get-task > ignored/task; get-task --get-setup-env > ignored/env`;
    const prompt = `${script(work)}/where "a b"\n/usr/lib/x is broken\n/typo\n@agents-setup PARTS=api\n`;
    const before = world.checkout();
    const { result: task, warnings } = await world.json('new', 'one', '--prompt', prompt, '--wait');
    assert.equal(task.state, 'ready', JSON.stringify(task));
    assert.deepEqual(world.checkout(), before);
    const inWorkspace = (file) => world.read(`${task.workspace}/ignored/${file}`);
    assert.equal(inWorkspace('phases'), 'pre api,db\nown api,db\npost api,db\n');
    assert.equal(inWorkspace('env'), 'PARTS=api,db\n');
    const given = world.runFile(task, 'prompt.md');
    assert.match(
      given,
      /\nfor a b in \/taskyard\/home after post api,db\n\/usr\/lib\/x is broken\n\/typo\n\n---/,
    );
    assert.match(given, /\.agents\/tasks[^]*git blame[^]*\$MESSAGE_BUS/);
    assert.equal(inWorkspace('task'), given.replace(/\nTo hand a part .*\n$/, ''));
    assert.match(warnings.join(), /Line 8 of the task: Unknown workflow command '\/typo'/);
    assert.match(task.notes.join(), /command-setup failed, .*sudo: not found.*\/typo/);
    assert.equal(world.git('show', `one:${task.task_file}`), prompt.trimEnd());
    assert.deepEqual(
      (await world.ok('diff', 'one')).files.map((it) => it.path),
      ['answer.txt'],
    );

    await world.ok('apply', 'one');
    const edit = script('echo "echo 42 > answer.txt" >> .agents/common-post-setup');
    const { flags } = await world.ok('follow-up', 'one', '--prompt', edit, '--wait');
    assert.deepEqual(
      flags.map(({ kind, path }) => [kind, path]),
      [['checks_edited', '.agents/common-post-setup']],
    );
    const { stdout } = await world.run(['shell', 'one', '--', 'get-task']);
    assert.match(
      stdout,
      /^You were given the following task:\nDo the job[^]*\nYour current task is:\nDo the job/,
    );
  });

  it('start no agent on a conflict or a failing program, and follow no link out of the workspace', async () => {
    const world = makeWorld({}, { ...SAMPLE, '.agents/workflows/bad': 'echo why >&2; exit 3\n' });
    const conflict = await world.refused(2, 'usage', 'new', 'one', '--prompt', 'Do\n@agents-setup A=1 A=2');
    assert.match(conflict.error.message, /^Line 2 of the task: Conflicting assignment for A/);
    assert.equal(world.git('branch', '--list', 'one'), '');

    const failed = await world.refused(1, 'input', 'new', 'one', '--prompt', 'Do\n/bad', '--wait');
    assert.match(failed.error.message, /^Line 2 of the task: \$ bad\nwhy\n.*code 3[^]*No agent started/);
    assert.deepEqual(failed.result.runs, []);

    const plant = `${SOLVE}; ln -s ${world.write('../home/secret.txt', 'hunter2')} .agents/workflows/leak.txt`;
    const task = await world.ok('follow-up', 'one', '--prompt', script(plant), '--wait');
    assert.match(task.notes.join(), /\$ bad/);
    const leak = await world.refused(1, 'input', 'follow-up', 'one', '--prompt', '/leak', '--wait');
    assert.match(leak.error.message, /^Line 1 of follow-up 2: \$ leak\n.*No such file/);
  });
});
