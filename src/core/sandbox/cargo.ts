import { copyFile, mkdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import path from 'node:path';
import { parse, stringify } from 'smol-toml';
import * as z from 'zod';
import { unlessMissing } from '../errors';
import { gitList } from '../git/git';
import { isWithin } from '../home';
import { isSecretName } from '../secrets';
import { exists, listFolder, removeFolder } from '../store/files';
import { inBatches } from '../store/kept';
import { withLock } from '../store/lock';
import { readRecordIfWhole, writeRecord } from '../store/records';
import type { Mount, SandboxRequest } from './sandbox';

// cargo recompiles a dependency whose path has changed. So a sandbox gets a cargo home of its own at the path of the
// user's. In it, each package that the checkout's lock files name is a link to the user's copy, which is read-only.

interface CargoHome {
  folder: string;
  mounts: Mount[];
}

const SHARED = '/taskyard/cargo';
const shownRecord = z.object({ shown: z.array(z.string()) });
const lockFile = z.object({
  package: z.array(z.object({ name: z.string(), version: z.string(), source: z.string().optional() })),
});
type Package = z.infer<typeof lockFile>['package'][number];

/** Undefined where there is nothing to share, or the user's `paths` already say what is. */
export async function cargoHome({
  repository,
  workspace,
  boundary,
}: SandboxRequest): Promise<CargoHome | undefined> {
  const folder = path.resolve(homedir(), process.env.CARGO_HOME || '.cargo');
  const decided = [repository.root, ...boundary.paths.read, ...boundary.paths.write];
  if (isWithin(folder, homedir()) || decided.some((it) => isWithin(folder, it) || isWithin(it, folder)))
    return undefined;
  if (!(await listFolder(folder)).some((name) => /^(registry|git|config\.toml)$/.test(name)))
    return undefined;
  const own = path.join(workspace.dir, 'cargo');
  const shown = await shownTo(own, folder, repository.root);
  if (!shown) return undefined;
  const mounts = [
    ...['registry', 'git'].map((name) => ({
      source: path.join(own, name),
      target: path.join(folder, name),
      writable: true,
    })),
    { source: path.join(own, 'config.toml'), target: path.join(folder, 'config.toml') },
    { source: path.join(folder, 'bin'), target: path.join(folder, 'bin') },
    ...shown.map((name) => ({ source: path.join(folder, name), target: path.join(SHARED, name) })),
  ];
  const found = await Promise.all(mounts.map(({ source }) => exists(source)));
  return { folder, mounts: mounts.filter((_mount, index) => found[index]) };
}

/** Fills `own` on the first use alone: after that it is the agent's, and the host must not write through it. */
async function shownTo(own: string, home: string, checkout: string): Promise<string[] | undefined> {
  const file = `${own}.json`;
  const known = () => readRecordIfWhole(file, shownRecord);
  const packages = (await known()) ? [] : await lockedPackages(checkout);
  if (!packages) return undefined;
  return withLock(file, async () => {
    const made = await known();
    if (made) return made.shown;
    await removeFolder(own);
    for (const name of ['registry', 'git']) await mkdir(path.join(own, name), { recursive: true });
    await writeFile(path.join(own, 'config.toml'), await buildSettings(home));
    const shown = [...(await linkCrates(own, home, packages)), ...(await linkCheckouts(own, home, packages))];
    await writeRecord(file, { shown });
    return shown;
  });
}

/** Undefined for a checkout without a lock file. */
async function lockedPackages(checkout: string): Promise<Package[] | undefined> {
  const tracked = await gitList(checkout, ['ls-files', '-z', '*Cargo.lock'], {
    env: { GIT_LITERAL_PATHSPECS: '0' },
  });
  // A library's is often ignored.
  const files = [...new Set(['Cargo.lock', ...tracked])].map((name) => path.join(checkout, name));
  const locks = (await Promise.all(files.map(readToml))).flatMap((it) => lockFile.safeParse(it).data ?? []);
  const isPlain = ({ name, version }: Package) => /^[\w-]+ [\w.+-]+$/.test(`${name} ${version}`);
  return locks.length === 0
    ? undefined
    : locks.flatMap((lock) => lock.package.filter((it) => it.source && isPlain(it)));
}

/** Gives what has to be shown. That is all of a registry which anyone may read, as a mount for each crate is slow. */
async function linkCrates(own: string, home: string, packages: Package[]): Promise<string[]> {
  const shown: string[] = [];
  for (const registry of await listFolder(path.join(home, 'registry/src'))) {
    const index = `registry/index/${registry}`;
    const settings = await unlessMissing(readFile(path.join(home, index, 'config.json'), 'utf8'));
    const isPublic = settings !== undefined && !/"auth-required"\s*:\s*true/.test(settings);
    const linked: string[] = [];
    for (const [kind, ending] of [
      ['src', ''],
      ['cache', '.crate'],
    ]) {
      const folder = `registry/${kind}/${registry}`;
      const wanted = new Set(packages.map(({ name, version }) => `${name}-${version}${ending}`));
      const files = (await listFolder(path.join(home, folder))).flatMap((it) =>
        wanted.has(it) ? `${folder}/${it}` : [],
      );
      await inBatches(files, (file) => link(own, file));
      linked.push(...(isPublic && files.length > 0 ? [folder] : files));
    }
    if (linked.length === 0) continue;
    shown.push(...linked);
    // Copied, as cargo rewrites these.
    const entries = new Set(['config.json', ...packages.map(({ name }) => `.cache/${indexPath(name)}`)]);
    await inBatches([...entries], async (entry) => {
      await mkdir(path.dirname(path.join(own, index, entry)), { recursive: true });
      await unlessMissing(copyFile(path.join(home, index, entry), path.join(own, index, entry)));
    });
  }
  return shown;
}

/** A checkout is named after the start of its commit, which a lock file gives after `#`. */
async function linkCheckouts(own: string, home: string, packages: Package[]): Promise<string[]> {
  const commits = packages.flatMap(({ source = '' }) => /^git\+.*#([\da-f]+)$/.exec(source)?.[1] ?? []);
  const shown = new Set<string>();
  for (const name of await listFolder(path.join(home, 'git/checkouts')))
    for (const start of await listFolder(path.join(home, 'git/checkouts', name)))
      if (commits.some((commit) => commit.startsWith(start)))
        shown.add(`git/checkouts/${name}/${start}`).add(`git/db/${name}`);
  await inBatches([...shown], (file) => link(own, file));
  return [...shown];
}

async function link(own: string, file: string): Promise<void> {
  await mkdir(path.dirname(path.join(own, file)), { recursive: true });
  await symlink(path.join(SHARED, file), path.join(own, file));
}

function indexPath(crate: string): string {
  const name = crate.toLowerCase();
  if (name.length < 3) return `${name.length}/${name}`;
  return name.length === 3 ? `3/${name[0]}/${name}` : `${name.slice(0, 2)}/${name.slice(2, 4)}/${name}`;
}

/** What the user's config says of how to compile and where crates come from. Tokens and other folders stay out. */
async function buildSettings(home: string): Promise<string> {
  const config = (await readToml(path.join(home, 'config.toml'))) ?? {};
  const pick = (table: unknown, keys: RegExp) =>
    Object.fromEntries(Object.entries(table ?? {}).filter(([key]) => keys.test(key) && !isSecretName(key)));
  const each = (tables: unknown, keys: RegExp) =>
    Object.fromEntries(Object.entries(tables ?? {}).map(([name, table]) => [name, pick(table, keys)]));
  const unlessPrivate = (tables: object) =>
    /"(directory|local-registry)":|\/\/[^/"]*@|file:/.test(JSON.stringify(tables)) ? {} : tables;
  return stringify({
    build: pick(config.build, /^(rustflags|rustdocflags|target|incremental|jobs)$/),
    target: each(config.target, /^(rustflags|rustdocflags|linker)$/),
    profile: pick(config.profile, /./),
    source: unlessPrivate(each(config.source, /./)),
    registries: unlessPrivate(each(config.registries, /^(index|protocol)$/)),
  });
}

/** A file that cargo cannot read either is cargo's to report. */
function readToml(file: string): Promise<Record<string, unknown> | undefined> {
  return readFile(file, 'utf8')
    .then((text) => parse(text.replace(/^\uFEFF/, '')))
    .catch(() => undefined);
}
