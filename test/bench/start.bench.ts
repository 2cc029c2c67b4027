import { execFile, execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { mountDisk } from '../support/disks';
import { installPackage } from '../support/tools';
import { CLI, eventually, processesWith } from '../support/world';

/** `FILES=10` measures at ten times the files. */
const SCALE = Number(process.env.FILES ?? 1);
const ROUNDS = SCALE > 1 ? 1 : 5;
const CONFIG = {
  defaultLauncher: 'clock',
  // It then waits, as for a model, so that the end of one task is not timed with the start of another.
  launchers: { clock: { agent: 'command', command: ['sh', '-c', 'date +%s%3N; exec sleep 600'] } },
};

// A run of sandcastle with the same agent, on a branch of its own and with the ignored files.
const SANDCASTLE = `
import { run } from '@ai-hero/sandcastle';
import { noSandbox } from '@ai-hero/sandcastle/sandboxes/no-sandbox';
const [cwd, branch, clock] = process.argv.slice(2);
const buildPrintCommand = () => ({ command: 'date +%s%3N > ' + clock });
const agent = { name: 'clock', env: {}, captureSessions: false, buildPrintCommand, parseStreamLine: () => [] };
await run({
  ...{ cwd, agent, prompt: 'Start', sandbox: noSandbox(), branchStrategy: { type: 'branch', branch } },
  ...{ copyToWorktree: ['node_modules'], timeouts: { copyToWorktreeMs: 600000, worktreeCreateMs: 600000 } },
});`;

/** From the command to the agent's first instruction. It needs root, for file systems of its own. */
export default async function start() {
  const sandcastle = path.join(installPackage('sandcastle', '@ai-hero/sandcastle', '0.13.0'), 'start.mjs');
  fs.writeFileSync(sandcastle, SANDCASTLE);
  const peer = (world) => withSandcastle(world, sandcastle);
  const [small, smallPeer] = await compare('ext4', { tracked: 200, ignored: 0 }, [cold, peer], 11);
  const large = { tracked: 20_000 * SCALE, ignored: 30_000 * SCALE };
  const [warm, unwarmed, worktree, largePeer] = await compare('ext4', large, [
    warmed,
    cold,
    withWorktree,
    peer,
  ]);
  const [snapshot, plain] = await compare('btrfs', { ...large, isVolume: true }, [cold, withWorktree]);
  const rows = [
    ['200 files, against sandcastle', small, smallPeer, 1 / 1.5],
    ['ext4, warmed', warm, worktree, 1 / 5],
    ['ext4, warmed, against sandcastle', warm, largePeer, 1 / 5],
    ['ext4, not warmed', unwarmed, worktree, 1.5],
    ['Btrfs, not warmed', snapshot, plain, 1 / 5],
  ];
  // Sixteen worktrees of ten times the files would need 40 GB.
  if (SCALE === 1) {
    const many = [sixteen(cold), sixteen(withWorktree)];
    rows.push([
      'Btrfs, 16 at once',
      ...(await compare('btrfs', { ...large, isVolume: true }, many, 1)),
      1 / 5,
    ]);
    const [folder] = await compare('btrfs', large, many.slice(0, 1), 1);
    rows.push(['The same, with no subvolume', folder, rows.at(-1)[2], 1 / 5]);
  }
  return rows.map(([name, measured, baseline, target]) => {
    return { name, measured, baseline, unit: 'ms', target: Number(target.toFixed(2)) };
  });
}

/** The median time of each way. They take turns, and each begins on a quiet machine. */
async function compare(kind, { tracked, ignored, isVolume = false }, ways, rounds = ROUNDS) {
  const disk = await mountDisk(kind, 12_000 * Math.max(1, SCALE / 2));
  try {
    const world = disk.world({ '.gitignore': 'node_modules\n.sandcastle\n' }, CONFIG, isVolume);
    addFiles(world, tracked, ignored);
    const times = ways.map(() => []);
    for (let round = 0; round < rounds; round++) {
      for (const [index, way] of ways.entries()) {
        await tidy(world);
        times[index].push(await way(world));
      }
    }
    await tidy(world);
    return times.map((list) => list.sort((a, b) => a - b)[list.length >> 1]);
  } finally {
    await disk.unmount();
  }
}

let made = 0;

const run = (world, program, ...args) =>
  promisify(execFile)(program, args, { cwd: world.repo, env: world.env });

async function cold(world) {
  const name = `task-${++made}`;
  const started = Date.now();
  await run(world, ...CLI, 'new', name, '--prompt', 'Start', '--sandbox', 'os');
  return (await agentStart(world, name)) - started;
}

async function warmed(world) {
  await world.ok('warm');
  world.write(`node_modules/changed-since.js`, String(made));
  execFileSync('sync');
  return cold(world);
}

/** Read from the run's folder, since asking the CLI would take a core from those that are being timed. */
function agentStart(world, name) {
  const only = (folder, test) => path.join(folder, fs.readdirSync(folder).find(test));
  return eventually(() => {
    const tasks = `${only(`${world.state}/repositories`, Boolean)}/tasks`;
    const { runs } = JSON.parse(world.read(`${only(tasks, (id) => id.startsWith(`${name}-`))}/task.json`));
    return Number(/^\d{13}$/m.exec(world.read(`${runs[0].dir}/agent-stdout.txt`))[0]);
  }, 600_000);
}

async function withWorktree(world) {
  const folder = `${world.dir}/worktrees/${++made}`;
  const started = Date.now();
  // Two at once can trip over each other's half-written folder in .git, and then fail before any file is written.
  await eventually(() => run(world, 'git', 'worktree', 'add', '--quiet', '--detach', folder), 5000);
  await run(world, 'cp', '-a', 'node_modules', folder);
  return Date.now() - started;
}

async function withSandcastle(world, program) {
  const started = Date.now();
  await run(world, process.execPath, program, world.repo, `castle-${++made}`, `${world.dir}/clock`);
  return Number(world.read('../clock')) - started;
}

/** Until the last of them has started. */
function sixteen(way) {
  return async (world) => Math.max(...(await Promise.all(Array.from({ length: 16 }, () => way(world)))));
}

/** Removes all that the last turn made, the spare too, and waits for whatever goes on in the background. */
async function tidy(world) {
  for (const { name } of (await world.ok('list')).tasks) await world.ok('remove', '--force', name);
  const quiet = () =>
    eventually(() => requireNone(processesWith(`${CLI[1]} warm|${world.state}/trash`)), 600_000);
  await quiet();
  world.configure({ ...CONFIG, workspace: { spare: false } });
  await world.ok('warm');
  world.configure(CONFIG);
  await run(world, 'rm', '-rf', '../worktrees', '.sandcastle');
  world.git('worktree', 'prune');
  await quiet();
  execFileSync('sync');
}

function requireNone(processes) {
  if (processes.length > 0) throw new Error(`The processes ${processes} are still at work.`);
}

/** Of about 1 and 2 kB, in folders of 25 and 10. */
function addFiles(world, tracked, ignored) {
  for (let number = 0; number < tracked; number++) {
    const folder = `src/${Math.floor(number / 500)}/${Math.floor(number / 25)}`;
    world.write(`${folder}/${number}.js`, `export const value${number} = ${number};\n`.repeat(35));
  }
  fs.mkdirSync(world.path('node_modules'));
  for (let number = 0; number < ignored; number++) {
    const folder = `node_modules/${Math.floor(number / 50)}/${Math.floor(number / 10)}`;
    world.write(`${folder}/${number}.js`, `module.exports = ${number};\n`.repeat(80));
  }
  // git reads again each file that is no older than the index.
  execFileSync('sleep', ['1']);
  world.git('add', '--all');
  world.git('-c', 'gc.auto=0', 'commit', '--quiet', '-m', 'Files');
  world.git('gc', '--quiet');
}
