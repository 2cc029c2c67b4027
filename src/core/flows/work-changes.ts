import { loadConfig } from '../config/config';
import { withTrailers, type Change } from '../git/commits';
import { treeOf } from '../git/repository';
import { filesGaining, readBlob, treeWithFile } from '../git/trees';
import { listLaunchers } from '../launcher/launcher';
import { launcherSecrets } from '../launcher/secrets';
import { redact } from '../secrets';
import { AMEND_PREFIX, EDITS_MESSAGE, TRAILERS, withoutOwnTrailers } from '../task/format';
import { withoutTaskFile } from '../task/history';
import { addNote, type Task } from '../task/task';
import { clip, plainText } from '../text';
import type { Work } from '../workspace/work';

export interface ChangeOptions {
  /** For the commit of what is uncommitted there. */
  message?: string;
  secrets?: string[];
  /** Marks the commits as corrections of earlier ones, which they are folded into when the task lands. */
  isRepair?: boolean;
}

/** The work as commits of Taskyard's own making: each names the task, and none holds a key or alters the task file. */
export async function changesOf(task: Task, since: string, work: Work, options: ChangeOptions) {
  const changes: Change[] = [];
  const start = await treeOf(task.repository, since);
  const message = options.message ?? task.record.team?.uncollected ?? EDITS_MESSAGE;
  const last: Change = { tree: work.tree, message };
  if (work.commits.length === 0 && work.tree === start) return changes;
  const secrets = options.secrets ?? (await secretsOf(task));
  for (const change of [...work.commits, last]) {
    // It gives an earlier commit another message, and needs no change of its own.
    const isAmend = change.message.startsWith(AMEND_PREFIX);
    if (!isAmend && change.tree === (changes.at(-1)?.tree ?? start)) continue;
    const tree = await withoutSecrets(
      task,
      start,
      (await withoutTaskFile(task, { from: start, to: change.tree })).to,
      secrets,
    );
    if (!isAmend && tree === (changes.at(-1)?.tree ?? start)) continue;
    const text =
      clip(withoutOwnTrailers(plainText(redact(change.message, secrets))).trim(), 16 * 1024) ||
      task.record.title;
    changes.push({
      tree,
      author: change.author,
      message: withTrailers(text, [
        [TRAILERS.task, task.record.file],
        [TRAILERS.repair, options.isRepair ? 'true' : undefined],
      ]),
    });
  }
  return changes;
}

/** For work that a run left behind. A config that no longer loads must not keep that from being saved. */
async function secretsOf({ repository, record }: Task): Promise<string[]> {
  // Any of them may have been its companion.
  const launchers = await loadConfig(repository)
    .then(listLaunchers)
    .catch(() => []);
  const boundary = record.plan?.boundary;
  const names = [...(boundary?.passEnv ?? []), ...(boundary?.checkEnv ?? [])];
  return (await Promise.all([undefined, ...launchers].map((it) => launcherSecrets(it, names)))).flat();
}

async function withoutSecrets(task: Task, from: string, tree: string, all: string[]): Promise<string> {
  const { repository } = task;
  // A short one, such as the password "postgres", is also a word of honest code.
  const secrets = all.filter((secret) => secret.length >= 16);
  for (const file of await filesGaining(repository, { from, to: tree }, ['-F'], secrets)) {
    const content = (await readBlob(repository, tree, file))?.toString('latin1') ?? '';
    tree = await treeWithFile(repository, tree, file, Buffer.from(redact(content, secrets), 'latin1'));
    await addNote(task, `The agent wrote one of its keys into ${file}. It now reads [redacted] there.`);
  }
  return tree;
}
