import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { eventually, processesOf, SAMPLE, script, SOLVE, World } from '../support/world';

// A life takes one task through four commands. Each has a seed of its own, which picks a fault and the moment for it.

export const COMMANDS = ['new', 'remove', 'check', 'land'];
const FAULTS = {
  new: ['kill cli', 'kill supervisor', 'kill supervisor', 'kill agent', 'fill cli', 'fill supervisor'],
  remove: ['kill cli', 'fill cli'],
  check: ['kill cli', 'kill supervisor', 'fill cli', 'fill supervisor'],
  land: ['kill cli', 'fill cli'],
};
/** The share of a landing's steps, at its end, in which the checkout changes. Half of its faults fall there. */
const LAST_OF_LANDING = 0.2;
const LARGE = 'x'.repeat(20_000);

function random(seed, purpose) {
  return createHash('sha256').update(`${seed} ${purpose}`).digest().readUInt32BE() / 2 ** 32;
}

function faultOf(seed) {
  const command = COMMANDS[seed % COMMANDS.length];
  const [action, role] =
    FAULTS[command][Math.floor(seed / COMMANDS.length) % FAULTS[command].length].split(' ');
  const isLate = command === 'land' && random(seed, 'late') < 0.5;
  return { seed, command, action, role, moment: 1 - random(seed, 'moment') * (isLate ? LAST_OF_LANDING : 1) };
}

export class Life {
  /** The faults that came before their process had ended. */
  struck = [];
  /** Off the disk that is filled. The agent tells here what it has written. */
  private notes = fs.mkdtempSync(path.join(tmpdir(), 'taskyard-notes-'));
  private world: World;
  private before;

  /** Without `steps` there is no fault, and they are counted. */
  constructor(
    disk,
    private readonly steps?,
  ) {
    this.world = disk.world(
      { ...SAMPLE, 'old.txt': LARGE },
      { paths: { write: [this.notes] }, proveTests: false },
    );
    const { world } = this;
    world.write('notes.txt', 'staged\n');
    world.git('add', 'notes.txt');
    world.write('old.txt', `${LARGE}\nunstaged\n`);
    world.write('mine.txt', 'untracked\n');
    this.before = world.checkout();
  }

  /** Gives the steps of each command and process, if it counted them. */
  async live(firstSeed) {
    const counted = {};
    try {
      for (const [index, command] of COMMANDS.entries()) {
        const fault = faultOf(firstSeed + index);
        await this[command](fault).catch((error) => {
          throw new Error(`Seed ${fault.seed} (${command}: ${fault.action} ${fault.role}): ${error.stack}`);
        });
        counted[command] = { cli: Number(this.note('cli')), supervisor: Number(this.note('supervisor')) };
      }
      return counted;
    } finally {
      this.free();
      await this.world.dispose();
      fs.rmSync(this.notes, { recursive: true });
    }
  }

  async new(fault) {
    const { world, notes } = this;
    const work = [
      'sleep 600 &',
      `mkdir -p made && echo ${LARGE} > made/$RUN_ID && echo made/$RUN_ID >> ${notes}/written`,
      SOLVE,
      'git add -A && git commit -qm Work',
      `echo more > more-$RUN_ID && echo more-$RUN_ID >> ${notes}/written`,
    ];
    const dying = `[ -e ${notes}/struck ] || { : > ${notes}/struck; kill -9 $$; }`;
    if (this.steps && fault.role === 'agent') work.splice(Math.round(fault.moment * work.length), 0, dying);
    const prompt = script(work.join('\n'));
    fs.writeFileSync(`${notes}/prompt`, prompt);
    const env = { EDITOR: `type() { cp ${notes}/prompt "$1" && : > ${notes}/typed; }; type` };
    const task = await this.suffer(fault, ['new', 'job', '--wait'], env);

    const drafts = world.has(`${world.state}/drafts`) ? fs.readdirSync(`${world.state}/drafts`) : [];
    if (task) assert.equal(world.git('show', `job:${task.task_file}`), prompt.trim());
    else if (fs.existsSync(`${notes}/typed`))
      assert.ok(
        drafts.some((it) => world.read(`${world.state}/drafts/${it}`) === prompt),
        'the prompt is lost',
      );
    if (!task) await world.ok('new', 'job', '--prompt', prompt, '--wait');
    else if (task.state !== 'ready') await world.ok('start', 'job', '--wait');
    this.requireWork('job');
  }

  async remove(fault) {
    const { world } = this;
    world.write(`${(await world.ok('show', 'job')).workspace}/by-hand.txt`, 'edited\n');
    fs.appendFileSync(`${this.notes}/written`, 'by-hand.txt\n');
    const task = await this.suffer(fault, ['remove', 'job']);
    if (task.removed) await world.ok('restore', 'job');
  }

  async check(fault) {
    const task = await this.suffer(fault, ['check', 'job']);
    const hasAll = task.state === 'ready' && this.world.git('ls-tree', task.checks.tree, 'by-hand.txt');
    if (!hasAll) await this.world.ok('check', 'job');
    this.requireWork('job');
  }

  async land(fault) {
    const { world } = this;
    const task = await this.suffer(fault, ['land', 'job']);
    assert.equal(task.state, this.hasLanded() ? 'landed' : 'ready');
    if (!this.hasLanded()) await world.ok('land', 'job');
    this.requireLanded();
    assert.equal(world.git('log', '--format=%s', '--grep=^Agent-Landed-On:'), 'Task: Do the job');
  }

  /** Runs a command under the fault, checks all that must hold after any, and gives the task as it is shown. */
  private async suffer(fault, args, env = {}) {
    const { world, notes, steps } = this;
    const { role, action, moment, command } = fault;
    const at = steps && Math.ceil(moment * steps[command][role]);
    const plan = steps ? { role, at, filler: action === 'fill' && this.filler() } : {};
    for (const name of ['struck', 'cli', 'supervisor']) fs.rmSync(`${notes}/${name}`, { force: true });
    const saboteur = {
      NODE_OPTIONS: `--require ${__dirname}/saboteur.cjs`,
      FAULT: JSON.stringify({ notes, ...plan }),
    };
    const { stderr } = await world.run(args, { env: { ...env, ...saboteur } });
    assert.doesNotMatch(stderr, /^\s+at |Unexpected failure/m);
    await eventually(() => assert.deepEqual(processesOf(world), []));
    if (fs.existsSync(`${notes}/struck`)) this.struck.push(fault);
    this.free();

    world.git('fsck', '--no-dangling');
    assert.deepEqual(
      fs.readdirSync(world.path('.git'), { recursive: true }).filter((it) => /\.lock$/.test(it)),
      [],
    );
    if (this.hasLanded()) this.requireLanded();
    else assert.deepEqual(world.checkout(), this.before);
    const { warnings, result } = await world.json('list', '--removed');
    assert.deepEqual(warnings ?? [], []);
    const [task] = result.tasks;
    assert.ok(!['queued', 'running', 'checking'].includes(task?.state), 'no process is at work');
    if (task?.state === 'ready') assert.equal(world.git('show', `${task.checks.tree}:answer.txt`), '42');
    return task;
  }

  private hasLanded() {
    return this.world.git('rev-parse', 'HEAD') !== this.before.head[1];
  }

  private requireLanded() {
    const { world } = this;
    assert.equal(world.git('status', '--porcelain'), 'M  notes.txt\n M old.txt\n?? mine.txt');
    assert.deepEqual([world.read('answer.txt'), world.read('old.txt')], ['42\n', `${LARGE}\nunstaged\n`]);
    this.requireWork('HEAD');
  }

  private requireWork(revision) {
    for (const file of this.note('written').trim().split('\n'))
      assert.match(this.world.git('show', `${revision}:${file}`), /^(x{20000}|more|edited)$/);
  }

  private note(name) {
    return fs.existsSync(`${this.notes}/${name}`) ? fs.readFileSync(`${this.notes}/${name}`, 'utf8') : '';
  }

  private filler() {
    return `${this.world.dir}/filler`;
  }

  private free() {
    fs.rmSync(this.filler(), { force: true, recursive: true });
  }
}
