import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'shlex';
import { launch } from '../compat/runner';
import { KEY, patchOf, startJules } from '../support/cloud';
import { PROJECT } from '../support/forge-ci';
import { packageFiles, phasesWith, PROJECT_FILES } from '../support/impl';
import { specPhases } from '../support/spec-answers';
import { needSshd, SshMachine } from '../support/ssh';
import { answer, teamLauncher } from '../support/team';
import { useToolWorlds } from '../support/tool-world';
import { needSandbox } from '../support/tools';
import { eventually, ROOT, SAMPLE, SOLVE } from '../support/world';

const does = (commands) => ({ agent: 'command', command: ['sh', '-c', commands] });
/** Stands in for Claude Code: it can log in, and it solves any task. */
const CLAUDE = `#!/bin/sh
case "$*" in *login*) echo '{"claudeAiOauth":{}}' > "$CLAUDE_CONFIG_DIR/.credentials.json"; exit ;; *--version*) exit ;; esac
${SOLVE}; echo '{"type":"result","subtype":"success","result":"Done"}'`;

/** The first shell example of `page` that holds `sign`. */
function example(page, sign = 'taskyard') {
  const blocks = fs.readFileSync(`${ROOT}/${page}`, 'utf8').matchAll(/^```sh\n(.*?)^```$/gms);
  return [...blocks].map(([, text]) => text).find((text) => text.includes(sign));
}

function start(world, commands) {
  world.write('../bin/taskyard', `#!/bin/sh\nexec ${join(world.cli)} "$@"\n`, 0o755);
  return launch(world, 'bash', ['-e', '-c', `cd ${world.repo}\n${commands}`]);
}

/** Each command must succeed. Gives what they printed. */
async function follow(world, commands) {
  const { code, stdout, stderr } = await start(world, commands).done;
  assert.equal(code, 0, stdout + stderr);
  return stdout;
}

describe('the examples of the manual, as they are written @extended', () => {
  const makeWorld = useToolWorlds();
  before(function () {
    needSandbox(this);
  });

  async function withAgents(claude, codex = claude, options = {}) {
    const world = await makeWorld({}, options);
    world.configure({ launchers: { claude, codex }, defaultLauncher: 'claude' });
    return world;
  }

  it('land a first task, and lead from a line back to it', async () => {
    const world = await makeWorld();
    world.configure({ defaultLauncher: 'claude' });
    world.write('../bin/claude', `${CLAUDE}\nmkdir src; seq 5 > src/slugify.js`, 0o755);
    await follow(world, example('README.md', 'taskyard land').replace(/^npm .*/, ''));
    assert.match(await follow(world, example('docs/history.md')), /addresses with a plus sign/);
  });

  it('ask questions', async () => {
    const world = await withAgents(does('echo In retry.js'), does(answer({ name: 'main' })));
    world.write('finding.json', '{ "type": "object", "required": ["name"] }');
    assert.match(await follow(world, example('docs/agents.md')), /In retry\.js.*"name": ?"main"/s);
  });

  it('compare attempts, and run a team', async () => {
    const world = await withAgents(does(SOLVE), does(`${SOLVE}; echo codex > by.txt`));
    await follow(world, example('docs/attempts.md'));
    assert.equal(world.read('by.txt'), 'codex\n');
    assert.match(await follow(await withAgents(teamLauncher()), example('docs/team.md')), /State +ready/);
  });

  it('answer on the bus', async () => {
    const world = await withAgents(
      does(
        `if grep -q 'session store' "$PROMPT"; then ${SOLVE}; else echo 'QUESTION: Where?' >> "$MESSAGE_BUS"; fi`,
      ),
    );
    await world.refused(3, 'question', 'new', 'fix-login', '--prompt', 'Mend it', '--wait');
    const [post, read, reply] = example('docs/bus.md').split('\n');
    const reader = start(world, `exec ${read}`);
    await follow(world, `${post}\n${reply}`);
    await eventually(() => assert.match(reader.seen.stdout, /old cookie name.*session store/s));
    reader.child.kill();
  });

  it('follow a pull request', async () => {
    const world = await withAgents(does(`${SOLVE}; date +%N > stamp`), undefined, { forge: 'github' });
    await world.ok('new', 'fix-login', '--prompt', 'Mend it', '--wait');
    const [open, ...rest] = example('docs/forges.md').split('\n');
    await follow(world, open);
    world.forge.pulls[`${PROJECT}#1`].comments.push({ author: 'a', body: 'Say why.' });
    await follow(world, rest.join('\n'));
    assert.equal((await world.settled('fix-login')).runs.length, 2);
  });

  it('call the four tools', async () => {
    const issues = { [`${PROJECT}#42`]: { title: 'Wrong', body: 'It is 41', author: 'a', comments: [] } };
    const files = { ...SAMPLE, ...PROJECT_FILES, 'docs/cache-idea.md': 'Greet people\n' };
    const make = (more) =>
      makeWorld(
        { ...specPhases(), ...phasesWith() },
        { forge: 'github', issues, files: { ...files, ...more } },
      );
    // The scripted agents know only the sample package, whose id is 01.
    const ofSample = (page) => example(page).replaceAll('impl 09', 'impl 01');
    const world = await make();
    world.write('../bin/kubectl', '#!/bin/sh\necho "It answers 41"\n', 0o755);
    await follow(world, ofSample('docs/tools.md').replace(/https:\S+/, world.forge.urlOf(`${PROJECT}#42`)));

    const [all, ...inParts] = ofSample('docs/impl.md').split('\n');
    for (const commands of [all, inParts.join('\n')])
      assert.match(await follow(await make(packageFiles()), commands), /"tasks_remaining": 0/);

    const [write, ...then] = example('docs/specs.md').split('\n');
    const other = await make({ 'answer.txt': '42\n' });
    const { name } = JSON.parse(await follow(other, write)).result.task;
    assert.match(await follow(other, then.join('\n').replace('NAME', name)), /"tasks_done": 3/);
  });

  it('take the place of run-agent.sh', async () => {
    const world = await makeWorld();
    world.write('../bin/claude', CLAUDE, 0o755);
    const old = ['run-agent.sh', 'watch-agents.sh', 'monitor-agents.py', 'status-loop.sh', 'prompt.md'];
    for (const name of old) world.write(`../my-swarm/${name}`, 'Old\n');
    await follow(world, `cd ..\n${example('docs/run-agent.md').replace('/path/to/repo', world.repo)}`);
    assert.equal(world.read('answer.txt'), '42\n');
  });

  it('start a task by a push', async () => {
    const world = await withAgents(does(SOLVE), undefined, { forge: 'github' });
    const [watch, ...push] = example('docs/watch.md').split('\n');
    world.git('clone', '-q', '../remote.git', '../worker');
    const watcher = start(world, `cd ../worker; exec ${watch}`);
    try {
      await follow(world, push.join('\n'));
      await eventually(() => assert.equal(world.remote('show', 'agent/fix:answer.txt'), '42'), 120_000);
    } finally {
      watcher.child.kill();
      await watcher.done;
    }
  });

  it('work on a host', async function () {
    needSshd(this);
    const [world, machine] = [await makeWorld(), await new SshMachine({ defaultLauncher: 'claude' }).start()];
    try {
      machine.write('../bin/claude', CLAUDE, 0o755);
      world.configure({
        hosts: { 'build-1': { ...machine.entry(), destination: 'box' } },
        defaultLauncher: undefined,
      });
      await follow(world, example('docs/hosts.md'));
      assert.equal((await world.settled('fix-login')).state, 'ready');
    } finally {
      await machine.dispose();
    }
  });

  it('hand a task to Jules', async () => {
    const jules = await startJules((session) => session.finish(patchOf('answer.txt', 41, 42)));
    const world = await makeWorld();
    world.env.JULES_BASE_URL = jules.url;
    world.git('clone', '-q', '--bare', '.', '../remote.git');
    world.git('remote', 'add', 'origin', 'https://github.com/acme/app.git');
    world.git('config', `url.${world.path('../remote.git')}.insteadOf`, 'https://github.com/acme/app.git');
    await follow(world, `echo ${KEY} | ${example('docs/cloud-agents.md')}`);
    assert.equal((await world.settled('fix-login')).state, 'ready');
  });
});
