import { execFileSync, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { missing, needProgram, TOOLS } from './tools';
import { eventually } from './world';

/** No image can be pulled in a test, so these are made of this machine's own programs. */
export const IMAGE = 'taskyard-test:node';
export const BARE_IMAGE = 'taskyard-test:bare';

const PROGRAMS =
  `sh bash env cat cp mv rm ln ls mkdir mktemp rmdir touch chmod chown stat id uname sleep echo printf test true false
  head tail tr sort cksum cut tee wc date dirname basename readlink grep sed awk find cmp setsid getent git curl tar`.split(
    /\s+/,
  );

/** Gives a suite an engine of its own, apart from any that the machine has, with the test images in it. */
export function useEngine(name: 'docker' | 'podman') {
  const engine = {
    /** What points a client at it. */
    env: {},
    run: (...args) =>
      execFileSync(name, args, {
        env: { PATH: '/usr/bin:/usr/sbin:/bin', ...engine.env },
        encoding: 'utf8',
        stdio: 'pipe',
      }).trim(),
    containers: (...flags) =>
      engine
        .run('ps', '--format', '{{.Names}}', ...flags)
        .split('\n')
        .filter(Boolean),
  };
  let folder, daemon;
  before(async function () {
    if (process.getuid() !== 0) missing(this, `Root, to start a ${name} of the tests' own,`);
    for (const program of [name === 'docker' ? 'dockerd' : 'podman', 'runc', 'curl'])
      needProgram(this, program);
    folder = fs.mkdtempSync(path.join(tmpdir(), `${name}-`));
    fs.chmodSync(folder, 0o755);
    if (name === 'docker') daemon = await startDocker(folder, engine);
    else configurePodman(folder, engine);
    const archives = {
      [IMAGE]: rootArchive(true),
      ...(name === 'docker' && { [BARE_IMAGE]: rootArchive(false) }),
    };
    for (const [image, archive] of Object.entries(archives))
      engine.run('import', '--change', 'ENV PATH=/usr/bin', archive, image);
  });
  after(async () => {
    if (!folder) return;
    const left = engine.containers('--all');
    if (left.length > 0) engine.run('rm', '--force', ...left);
    if (daemon) await Promise.all([once(daemon, 'exit'), daemon.kill()]);
    const mounts =
      fs.readFileSync('/proc/mounts', 'utf8').match(new RegExp(`(?<= )${folder}\\S*`, 'g')) ?? [];
    for (const mount of mounts.reverse()) execFileSync('umount', ['--lazy', mount]);
    fs.rmSync(folder, { recursive: true, force: true });
  });
  return engine;
}

export function needCompose(context) {
  const program = path.join(TOOLS, 'docker-compose-5.5.1/bin/docker-compose');
  return fs.existsSync(program) ? program : needProgram(context, 'docker-compose');
}

/** In a network namespace of its own, where there is only loopback. */
async function startDocker(folder, engine) {
  engine.env = { DOCKER_HOST: `unix://${folder}/docker.sock` };
  const places = [
    '--data-root',
    `${folder}/data`,
    '--exec-root',
    `${folder}/run`,
    '--pidfile',
    `${folder}/pid`,
    '-H',
    engine.env.DOCKER_HOST,
  ];
  const network = [
    '--iptables=false',
    '--ip6tables=false',
    '--bridge=none',
    '--ip-forward=false',
    '--ip-masq=false',
  ];
  const log = fs.openSync(`${folder}/log`, 'w');
  const daemon = spawn('unshare', ['--net', 'dockerd', ...places, ...network], {
    env: { PATH: '/usr/sbin:/usr/bin:/sbin:/bin' },
    stdio: ['ignore', log, log],
  });
  await eventually(() => engine.run('version'));
  fs.chmodSync(`${folder}/docker.sock`, 0o666);
  return daemon;
}

function configurePodman(folder, engine) {
  const limits = 'default_ulimits = ["nofile=20000:20000", "nproc=4096:4096"]';
  const settings = `runtime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "file"\ntmp_dir = "${folder}/tmp"`;
  fs.writeFileSync(
    `${folder}/containers.conf`,
    `[containers]\nnetns = "none"\n${limits}\n[engine]\n${settings}\n`,
  );
  fs.writeFileSync(
    `${folder}/storage.conf`,
    `[storage]\ndriver = "overlay"\ngraphroot = "${folder}/data"\nrunroot = "${folder}/run"\n`,
  );
  engine.env = {
    CONTAINERS_CONF: `${folder}/containers.conf`,
    CONTAINERS_STORAGE_CONF: `${folder}/storage.conf`,
    CONTAINER_HOST: undefined,
  };
}

function rootArchive(withNode) {
  const recipe = createHash('sha256').update(fs.readFileSync(__filename)).digest('hex').slice(0, 8);
  const archive = path.join(TOOLS, `image-${recipe}-${withNode ? process.version : 'bare'}.tar`);
  if (fs.existsSync(archive)) return archive;
  fs.mkdirSync(TOOLS, { recursive: true });
  const root = fs.mkdtempSync(`${archive}.`);
  const copy = (from, to) => fs.cpSync(fs.realpathSync(from), path.join(root, to), { recursive: true });
  for (const folder of [
    'usr/bin',
    'usr/lib',
    'usr/lib64',
    'etc',
    'root',
    'home/dev',
    'home/node',
    'tmp',
    'var',
  ])
    fs.mkdirSync(path.join(root, folder), { recursive: true });
  for (const name of ['bin', 'lib', 'lib64']) fs.symlinkSync(`usr/${name}`, path.join(root, name));
  for (const [program, name] of [
    ...PROGRAMS.map((it) => [`/usr/bin/${it}`, it]),
    ...(withNode ? [[process.execPath, 'node']] : []),
  ]) {
    copy(program, `usr/bin/${name}`);
    for (const library of execFileSync('ldd', [program], { encoding: 'utf8' }).match(/\/\S+/g))
      copy(library, library);
  }
  if (withNode) {
    copy(path.join(fs.realpathSync(process.env.npm_execpath ?? '/usr/bin/npm'), '../..'), 'usr/lib/npm');
    fs.symlinkSync('../lib/npm/bin/npm-cli.js', path.join(root, 'usr/bin/npm'));
  }
  // Any glibc has these, and agents built for an older one name them.
  const [libc] = /\S+(?=\/libc\.so)/.exec(execFileSync('ldd', ['/bin/sh'], { encoding: 'utf8' }));
  for (const name of ['librt.so.1', 'libdl.so.2', 'libpthread.so.0', 'libm.so.6', 'libutil.so.1'])
    copy(`${libc}/${name}`, `${libc}/${name}`);
  const users = { root: 0, dev: 1500, node: 1000 };
  const lines = (format) =>
    Object.entries(users)
      .map(([name, id]) => `${format(name, id)}\n`)
      .join('');
  fs.writeFileSync(
    `${root}/etc/passwd`,
    lines((name, id) => `${name}:x:${id}:${id}::${id ? '/home' : ''}/${name}:/bin/bash`),
  );
  fs.writeFileSync(
    `${root}/etc/group`,
    lines((name, id) => `${name}:x:${id}:`),
  );
  for (const name of ['dev', 'node']) fs.chownSync(`${root}/home/${name}`, users[name], users[name]);
  fs.chmodSync(`${root}/tmp`, 0o1777);
  fs.chmodSync(root, 0o755);
  execFileSync('tar', ['-cf', `${root}.tar`, '-C', root, '.']);
  fs.renameSync(`${root}.tar`, archive);
  fs.rmSync(root, { recursive: true });
  return archive;
}
