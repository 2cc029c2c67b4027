import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { TaskyardError } from '../errors';
import { spawn } from '../process/spawn';
import { withScratch } from '../store/files';
import { scriptEnvironment } from './git';
import type { Repository } from './repository';
import type { FileChange, Step } from './trees';

// Files, branch and index of a checkout change in three steps, and must change together or not at all. So a shell in a
// session of its own takes them, and finishes or takes them back even if this process is killed. Until it is told to
// go, it only holds git's lock.

const BUSY = 10;
const HALF_DONE = 11;

const SCRIPT = String.raw`
trap '' HUP INT TERM PIPE
lock=$GIT_FOLDER/index.lock
if [ -e "$lock" ] || ! (set -C; : > "$lock"); then [ -e "$lock" ] && exit ${BUSY}; exit 1; fi
trap 'rm -f "$lock"' EXIT
echo locked
read -r from to ref old new || exit 0

switch() { GIT_INDEX_FILE=$SCRATCH/working-index git read-tree -m -u "$@" "$from" "$to"; }
take_back() {
  [ ! -s "$SCRATCH/added" ] || xargs -0 rm -f -- < "$SCRATCH/added"
  [ ! -s "$SCRATCH/folders" ] || xargs -0 rmdir -p -- < "$SCRATCH/folders" 2> /dev/null
  GIT_INDEX_FILE=$SCRATCH/before git checkout-index -f -z --stdin < "$SCRATCH/changed" && exit 1
  exit ${HALF_DONE}
}

cp -p "$SCRATCH/working-index" "$SCRATCH/before" || exit 1
[ -z "$ref" ] || cp -p "$SCRATCH/next-index" "$lock" || exit 1
# This refuses if one of the files has changed since it was read. From here on, all that is in them is git's.
switch --dry-run || exit 1
switch || take_back
[ -n "$ref" ] || exit 0
git update-ref --create-reflog -m taskyard "$ref" "$new" "$old" || take_back
GIT_INDEX_FILE=$lock git update-index -q --refresh
mv "$lock" "$GIT_FOLDER/index" && trap - EXIT
`;

export interface Switch {
  /** From the tree of `working-index` in the scratch folder. */
  files: Step;
  changes: FileChange[];
  /** With it, `next-index` in the scratch folder becomes the index. */
  branch?: Step & { ref: string };
}

/** Has `plan` work out a switch while no other git can commit, and carries that out. */
export function switchCheckout(checkout: Repository, plan: (scratch: string) => Promise<Switch>) {
  return withScratch(async (scratch) => {
    const env = { ...scriptEnvironment(), GIT_FOLDER: checkout.gitDir, SCRATCH: scratch };
    const shell = spawn('sh', ['-c', SCRIPT], { cwd: checkout.root, env, detached: true });
    const ended = Promise.all([text(shell.stderr), once(shell, 'close')]);
    shell.stdin.on('error', () => {});
    let planned: Switch | undefined;
    try {
      if (await Promise.race([once(shell.stdout, 'data'), ended.then(() => false)])) {
        planned = await plan(scratch);
        await writeLists(scratch, planned.changes);
        const { files, branch } = planned;
        shell.stdin.write(`${[files.from, files.to, branch?.ref, branch?.from, branch?.to].join(' ')}\n`);
      }
    } finally {
      shell.stdin.end();
      await ended;
    }
    if (planned && shell.exitCode === 0) return planned;
    throw failureOf(checkout, shell.exitCode, (await ended)[0].trim(), planned);
  });
}

async function writeLists(scratch: string, changes: FileChange[]): Promise<void> {
  const added = changes.flatMap((it) => (it.status === 'added' ? it.path : []));
  const changed = changes.flatMap((it) => (it.status === 'added' ? [] : it.path));
  const folders = [...new Set(added.map((file) => path.posix.dirname(file)))].filter((it) => it !== '.');
  for (const [name, files] of Object.entries({ added, changed, folders }))
    await writeFile(path.join(scratch, name), files.map((file) => `${file}\0`).join(''));
}

function failureOf({ gitDir }: Repository, code: number | null, errors: string, planned?: Switch) {
  const lock = path.join(gitDir, 'index.lock');
  if (code === BUSY)
    return new TaskyardError(
      'busy',
      `Another git command is at work. Try again; if none is, delete ${lock}.`,
    );
  const outcome =
    code === HALF_DONE && planned
      ? `Some files could not be put back. Once that is mended, run "git restore --source=${planned.files.from} :/".`
      : 'Nothing was changed.';
  return new TaskyardError('git', `Your files could not be updated. ${outcome}\n${errors}`);
}
