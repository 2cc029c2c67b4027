import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';

/** Each entry below `root`, with its kind, mode, content or link, and the second of its last change. */
export function describeTree(root, leftOut = ['.git', '.agents'], folder = '') {
  const entries = {};
  for (const name of fs.readdirSync(path.join(root, folder))) {
    const entry = path.join(folder, name);
    if (leftOut.includes(entry)) continue;
    const file = path.join(root, entry);
    const stat = fs.lstatSync(file);
    const facts = `${stat.mode.toString(8)} ${Math.floor(stat.mtimeMs / 1000)}`;
    if (stat.isSymbolicLink()) entries[entry] = `-> ${fs.readlinkSync(file)}`;
    else if (stat.isFile()) entries[entry] = `${facts} ${fs.readFileSync(file, 'utf8')}`;
    else Object.assign(entries, { [entry]: facts }, describeTree(root, leftOut, entry));
  }
  return entries;
}

// Few names, so that edits meet. `project` is also the checkout's own name.
const name = fc.constantFrom('a', 'b', 'project', 'two words', 'line\nbreak', '-rf', 'é[*]');
const file = fc
  .tuple(fc.constantFrom('ignored', 'ignored', 'src', ''), fc.array(name, { minLength: 1, maxLength: 3 }))
  .map(([top, names]) => path.join(top, ...names));

/** `pick` chooses among the entries that exist when the edit is made. */
const edit = fc.record({
  kind: fc.constantFrom('write', 'write', 'sneak', 'delete', 'chmod', 'link', 'mkdir', 'move', 'retype'),
  file,
  pick: fc.nat(),
  text: fc.stringMatching(/^[a-z]{4}$/),
});

export const edits = fc.array(edit, { minLength: 1, maxLength: 10 });

export function applyEdit(root, { kind, file, pick, text }) {
  const entries = Object.keys(describeTree(root, ['.git', '.gitignore']));
  const [old, target] = [entries[pick % entries.length] ?? file, file].map((it) => path.join(root, it));
  const stat = fs.lstatSync(old, { throwIfNoEntry: false });
  const actions = {
    write: () => fs.writeFileSync(vacate(root, target), text),
    // The same size and time, as an archive or a package manager leaves them.
    sneak() {
      if (!stat?.isFile() || !old.includes('/ignored/')) return;
      fs.writeFileSync(old, text);
      fs.utimesSync(old, stat.atime, stat.mtime);
    },
    delete: () => fs.rmSync(old, { recursive: true, force: true }),
    chmod: () => stat && !stat.isSymbolicLink() && fs.chmodSync(old, [0o755, 0o700, 0o550][pick % 3]),
    link: () => fs.symlinkSync(['..', 'a', `/nowhere/${text}`][pick % 3], vacate(root, target)),
    mkdir: () => fs.mkdirSync(vacate(root, target)),
    move: () =>
      stat &&
      !`${target}/`.startsWith(`${old}/`) &&
      !old.startsWith(`${target}/`) &&
      fs.renameSync(old, vacate(root, target)),
    retype: () => fs.writeFileSync(vacate(root, stat?.isDirectory() ? old : path.join(old, 'a')), text),
  };
  actions[kind]();
}

/** Makes room for something new at `file`, whatever is there or above it. */
function vacate(root, file) {
  let folder = root;
  for (const part of path.relative(root, path.dirname(file)).split('/').filter(Boolean)) {
    folder = path.join(folder, part);
    if (fs.lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) continue;
    fs.rmSync(folder, { force: true });
    fs.mkdirSync(folder);
  }
  fs.rmSync(file, { recursive: true, force: true });
  return file;
}
