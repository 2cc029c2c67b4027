import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { fails, NO_PUSH, passes, useCommands } from '../support/commands';
import { internet } from '../support/internet';
import { needProgram } from '../support/tools';
import { ROOT } from '../support/world';

const NO_TASK = /^[^\n]*not currently on an agent task branch[^\n]*\n$/;
const NEXT = '\n--- FOLLOW UP TASK ---\n';

describe('get-task', () => {
  const makeWorld = useCommands();

  it('prints the working tree’s text from any branch or commit above the task', async function () {
    const world = makeWorld(this);
    await fails(world.getTask(), 'stdout', NO_TASK);
    const file = world.oldTask('fix', 'One\n');
    world.commit({ 'answer.txt': '42\n' });
    assert.equal(await passes(world.getTask([], { cwd: world.path('test') })), 'One\n');
    world.git('update-ref', 'refs/remotes/origin/agent/main', 'HEAD');
    world.git('worktree', 'add', '-q', '-b', 'work', '../linked');
    assert.equal(await passes(world.getTask([], { cwd: world.path('../linked') })), 'One\n');
    world.git('switch', '-q', '--detach');
    world.write(file, `\uFEFFOne${NEXT}Two\n${NEXT}Three`.replaceAll('\n', '\r\n'));
    assert.equal(
      await passes(world.getTask()),
      'You were given the following task:\nOne\nYou were given a follow-up task:\nTwo\nYour current task is:\nThree\n',
    );
    fs.rmSync(world.path(file));
    await fails(world.getTask(), 'stdout', /the file of the task fix, is missing/);
    fs.symlinkSync(world.path('../home/.gitconfig'), world.path(file));
    await fails(world.getTask(), 'stdout', /leads out of the checkout/);
    await fails(world.getTask(['--nope']), 'stdout', /unknown option/);

    world.git('switch', '-qf', '--detach', 'main');
    world.git('merge', '-q', '--no-ff', '-m', 'A forge’s test merge', 'fix');
    assert.equal(await passes(world.getTask()), 'One\n');
  });

  const landings = {
    'a merge': [['merge', '--no-ff', '-m', 'Merge', 'fix']],
    'a fast-forward': [['merge', '--ff-only', 'fix']],
    'a rebase': [
      ['commit', '--allow-empty', '-m', 'Other'],
      ['cherry-pick', 'main..fix'],
    ],
    'a squash': [
      ['merge', '--squash', 'fix'],
      ['commit', '-m', 'Fix\n\nStart-Agent-Branch: fix'],
    ],
  };
  for (const [way, commands] of Object.entries(landings)) {
    it(`does not take a task for the current one after ${way}`, async function () {
      const world = makeWorld(this);
      world.oldTask('fix', 'Old');
      world.commit({ 'answer.txt': '42\n' });
      world.git('switch', '-q', 'main');
      for (const args of commands) world.git(...args);
      await fails(world.getTask(), 'stdout', NO_TASK);
      world.git('clone', '-q', '.', '../clone');
      world.git('-C', '../clone', 'branch', '-m', 'later');
      await fails(world.getTask([], { cwd: world.path('../clone') }), 'stdout', NO_TASK);
    });
  }

  it('stays with its own task when newer ones are merged into it or land on it', async function () {
    const world = makeWorld(this);
    world.oldTask('mine', 'Mine');
    world.git('switch', '-q', 'main');
    world.oldTask('newer', 'Newer');
    world.git('branch', '-f', 'main');
    world.git('switch', '-q', 'mine');
    world.git('merge', '-q', '-m', 'Merge', 'main');
    world.oldTask('part', 'Part', 'Agent-Landed-On: mine');
    assert.match(await passes(world.getTask()), /^Mine\n\n# Appendix \(Task history\)/);
  });

  it('keeps a task that was merged into the branch it started from to its own branch', async function () {
    const world = makeWorld(this);
    world.git('switch', '-qc', 'develop');
    await passes(world.agentTask(['fix', '--prompt=x', NO_PUSH]));
    world.git('merge', '-q', 'fix');
    await fails(world.getTask(), 'stdout', NO_TASK);
    world.git('switch', '-q', 'fix');
    assert.equal(await passes(world.getTask()), 'x\n');
  });

  it('goes back to an older task once those stacked on it are fast-forwarded into it', async function () {
    const world = makeWorld(this);
    world.oldTask('first', 'First');
    world.oldTask('second', 'Second', 'Agent-Base-Branch: first');
    world.oldTask('third', 'Third', 'Agent-Base-Branch: second');
    world.git('branch', '-f', 'second');
    world.git('switch', '-qC', 'first');
    assert.match(await passes(world.getTask()), /^First\n/);
  });

  it('reads and follows up the right task in a shallow clone of one branch', async function () {
    const world = makeWorld(this);
    world.oldTask('my-fix', 'Other');
    world.commit({ '.agents/tasks/2025/06/01-1200-fix.txt': 'Mine' }, 'Start-Agent-Branch: fix');
    world.git('clone', '-q', '--depth=1', `file://${world.repo}`, '../cloud');
    const there = { cwd: world.path('../cloud') };
    await passes(world.startWork(['--task-description=More'], there));
    assert.match(await passes(world.getTask([], there)), /\nMine\nYour current task is:\nMore\n/);
  });

  it('adds appendices only for a reason, and makes no network probe', async function () {
    const world = makeWorld(this);
    world.oldTask('fix', 'One');
    const earlier = internet.requests.length;
    const { stdout, stderr } = await world.getTask([], { env: { NODE_DEBUG: 'net' } });
    assert.deepEqual([stdout, internet.requests.length], ['One\n', earlier]);
    assert.match(stderr, /^NET /m);
    assert.doesNotMatch(stderr, /createConnection|\bconnect\b/);

    const headings = async (env) =>
      (await passes(world.getTask([], { env }))).match(/(?<=^# Appendix \().*(?=\))/gm);
    for (const name of ['TASKYARD_OFFLINE', 'CODEX_SANDBOX_NETWORK_DISABLED'])
      assert.deepEqual(await headings({ [name]: '1' }), ['Task history', 'Lack of internet access']);
    world.write('../downloads/INDEX.md', '');
    assert.deepEqual(await headings({ TASKYARD_RESOURCES: world.path('../downloads') }), [
      'Task history',
      'Downloaded resources',
    ]);
    world.link(needProgram(this, 'nix'));
    assert.deepEqual(await headings({}), ['Task history', 'Using Nix']);
  });

  it('from a parent folder, prints the task of each repository that has one', async function () {
    const world = makeWorld(this);
    const here = { cwd: world.dir };
    await fails(world.getTask([], here), 'stdout', NO_TASK);
    world.git('clone', '-q', '.', '../plain');
    const file = world.oldTask('fix', 'One\n@agents-setup A=1');
    assert.equal(await passes(world.getTask([], here)), 'One\n');
    world.git('clone', '-q', '.', '../another');
    world.write(`../another/${file}`, 'Two\n@agents-setup B=2');
    world.write('../old/.bzr/branch-format', '');
    const { stdout, stderr } = await world.getTask([], here);
    assert.equal(stdout, 'In directory `another`:\nTwo\n\nIn directory `project`:\nOne\n');
    assert.match(stderr, /^Warning: old was left out: .*Bazaar/);
    assert.equal(
      await passes(world.getTask(['--get-setup-env'], here)),
      'In directory `another`:\nB=2\n\nIn directory `project`:\nA=1\n',
    );
  });

  describe('workflows', () => {
    const withTask = (context) => {
      const world = makeWorld(context);
      const file = world.oldTask('fix', 'One');
      const workflow = (name, text) => world.write(`.agents/workflows/${name}`, text);
      const get = (text, args = [], options = {}) => (world.write(file, text), world.getTask(args, options));
      return { world, workflow, get };
    };

    it('expands programs and texts, and keeps lines that are no commands', async function () {
      const { world, workflow, get } = withTask(this);
      workflow(
        'show',
        '#!/bin/sh\nprintf "[%s]" "$@" "${PWD##*/}"; printf "\\n/note\\n@agents-setup FROM=program\\n"',
      );
      workflow('show.txt', 'Loses to the program');
      workflow('note.txt', 'A note\n@agents-setup TEXT=1\n');
      world.write('.agents/outside', '#!/bin/sh\necho escaped', 0o755);
      const kept = '/usr/lib/x is broken\n/\n// comment\n```\n/note\n```\n /note\n/../outside\n/typo\n';
      const task = `/show a "b c" d\\ e $HOME\n/note ignored\n${kept}`;
      const { code, stdout, stderr } = await get(task, [], { cwd: world.path('test') });
      assert.deepEqual([code, stdout], [0, `[a][b c][d e][$HOME][test]\n/note\nA note\n${kept}`]);
      assert.match(
        stderr,
        /^Warning: Line 2 .* is a text.*\nWarning: Line 10 .* leads out of .*\nWarning: Line 11 .*Unknown workflow command '\/typo'.*\n$/,
      );
      assert.equal(await passes(get(task, ['--get-setup-env'])), 'FROM=program\nTEXT=1\n');
    });

    it('reports failures, a timeout and an open quote, and still prints the text', async function () {
      const { workflow, get } = withTask(this);
      workflow('bad', '#!/bin/sh\necho partial; echo reason >&2; exit 3');
      workflow('slow', '#!/bin/sh\nsleep 60');
      const failed = await fails(
        get(`/bad now${NEXT}/bad "open\nEnd`),
        'stderr',
        /\$ bad now\nreason\n[^]*follow-up 1: A quote is not closed/,
      );
      assert.match(failed.stdout, /\npartial\n[^]*\n\/bad "open\nEnd\n$/);
      await fails(
        get('/slow', [], { env: { TASKYARD_WORKFLOW_TIMEOUT: '0.1' } }),
        'stderr',
        /stopped after 0.1 s/,
      );
    });

    it('reports a program that it cannot make executable', async function () {
      // Only root can run the command as another user, who must be able to read it.
      const nobody = { uid: 65534, gid: 65534 };
      const probe = [`${ROOT}/dist/get-task.js`, '--version'];
      if (process.getuid() !== 0 || spawnSync(process.execPath, probe, nobody).status !== 0) this.skip();
      const { world, workflow, get } = withTask(this);
      workflow('theirs', '#!/bin/sh\necho ran');
      world.git('config', '--global', 'safe.directory', world.repo);
      fs.chmodSync(world.dir, 0o755);
      const task = 'Before\n/theirs now\nAfter';
      world.user = nobody;
      const { stdout } = await fails(get(task), 'stderr', /\$ theirs now\nEPERM.*chmod.*permissions/);
      assert.equal(stdout, 'Before\nAfter\n');
    });

    it('merges @agents-setup lines in both spellings, and refuses a conflict', async function () {
      const { get } = withTask(this);
      const lines = [
        '@agents-setup V+=x,y ONLY+=b',
        '@agent-setup V=base ONLY+=a,b "SET=p, q,p" BARE EMPTY= N=1',
        'Text',
      ];
      const task = `${lines.join('\n')}${NEXT}@agents-setup N=2`;
      assert.equal(
        await passes(get(task, ['--get-setup-env'])),
        'V=base,x,y\nONLY=b,a\nSET=p,q\nBARE=\nEMPTY=\nN=1,2\n',
      );
      assert.equal(await passes(get(lines.join('\n'))), 'Text\n');
      assert.equal(await passes(get('Text', ['--get-setup-env'])), '');
      const conflict = await fails(
        get('@agents-setup A=0 V=1\n@agents-setup V=2', ['--get-setup-env']),
        'stderr',
        /^Error: Line 2 .*V/,
      );
      assert.equal(conflict.stdout, '');
    });
  });

  describe('--autopush', () => {
    const hook = (world, file) => world.write(file, '#!/bin/sh\nbasename "$0" >> "$HOME/hooks"\n', 0o755);
    const withRemote = (context) => {
      const world = makeWorld(context);
      const origin = world.addOrigin();
      world.oldTask('fix', 'One', `Target-Remote: ${world.path('../origin.git')}`);
      world.git('branch', '-m', 'work');
      return { world, pushed: () => origin('log', '-1', '--format=%s by %an', 'fix') };
    };

    it("pushes no commit with a value of the user's .env, and neither does agent-task", async function () {
      const { world, pushed } = withRemote(this);
      const secret = 'q7Lm2Xv9Rt4Kp8Zw3Nc6';
      world.write('.env', `API_KEY=${secret}\n`);
      await passes(world.getTask(['--autopush']));
      await passes(world.getTask(['--autopush']));
      world.commit({ 'answer.txt': '42\n' }, 'Work');
      world.commit({ 'answer.txt': secret }, 'Leak');
      assert.match(
        world.exec('sh', '-c', 'git commit --allow-empty -m Above 2>&1'),
        /answer\.txt:1 holds[^]*Not pushed/,
      );
      assert.equal(pushed(), 'Work by Test');
      world.git('switch', '-q', 'main');
      const { stdout, stderr } = await world.agentTask([
        'other',
        '--prompt',
        `Use ${secret}`,
        '--push-to-remote=yes',
      ]);
      assert.match(stdout + stderr, /would publish a secret[^]*but not pushed/);
    });

    it('force-pushes the commits of the task to its branch, but no snapshot and no other branch', async function () {
      const { world, pushed } = withRemote(this);
      world.write('../home/.gitconfig', '');
      assert.equal(await passes(world.getTask(['--autopush'])), 'One\n');
      world.commit({ 'answer.txt': '42\n' }, 'Work');
      world.git('commit', '--amend', '-m', 'Amended');
      assert.equal(pushed(), 'Amended by Test');
      world.commit({ 'private.txt': 'x' }, 'Snapshot\n\nAgent-Snapshot: other');
      assert.match(
        world.exec('sh', '-c', 'git commit --allow-empty -m Above 2>&1'),
        /Not pushed: .* snapshot of uncommitted work/,
      );
      world.git('switch', '-q', 'main');
      world.commit({ 'notes.txt': 'x' }, 'Elsewhere');
      assert.equal(pushed(), 'Amended by Test');
    });

    for (const folder of ['.git/hooks', 'tools/hooks']) {
      it(`keeps the hooks in ${folder}, and can be given twice`, async function () {
        const { world, pushed } = withRemote(this);
        if (folder !== '.git/hooks') world.git('config', '--global', 'core.hooksPath', folder);
        const script = world.read(hook(world, `${folder}/post-commit`));
        await passes(world.getTask(['--autopush']));
        await passes(world.getTask(['--autopush']));
        hook(world, `${folder}/pre-push`);
        await passes(world.startWork(['--task-description=More']));
        assert.equal(pushed(), 'Follow-up task by Test');
        assert.deepEqual(
          [world.read('../home/hooks'), world.read(`${folder}/post-commit`)],
          ['post-commit\npre-push\n', script],
        );
      });
    }

    it('pushes the task of each worktree, though an earlier folder has nowhere to push', async function () {
      const { world, pushed } = withRemote(this);
      world.git('switch', '-q', 'main');
      world.oldTask('local', 'Local');
      world.git('switch', '-q', 'main');
      world.oldTask('second', 'Two', `Target-Remote: ${world.path('../origin.git')}`);
      world.git('worktree', 'add', '-q', '../a', 'local');
      world.git('worktree', 'add', '-q', '../b', 'work');
      await fails(world.getTask(['--autopush'], { cwd: world.dir }), 'stdout', /`a`: .*no Target-Remote/);
      world.git('-C', '../b', 'commit', '--allow-empty', '-m', 'In b');
      world.commit({ 'answer.txt': '42\n' }, 'Here');
      fs.rmSync(world.path(world.git('rev-parse', '--git-path', 'autopush')));
      world.commit({ 'answer.txt': '43\n' }, 'Stopped');
      assert.equal(pushed(), 'In b by Test');
      assert.equal(world.git('-C', '../origin.git', 'log', '-1', '--format=%s', 'second'), 'Here');
    });

    it('needs a Target-Remote, and a branch that is no trunk', async function () {
      const world = makeWorld(this);
      const config = world.read('.git/config');
      world.oldTask('fix', 'One');
      await fails(world.getTask(['--autopush']), 'stdout', /no Target-Remote line/);
      world.oldTask('master', 'Two', 'Target-Remote: ../origin.git');
      await fails(world.getTask(['--autopush']), 'stdout', /would force-push over master/);
      assert.equal(world.read('.git/config'), config);
    });
  });
});
