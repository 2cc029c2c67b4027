import { TaskyardError } from '../../errors';
import { writeCommits } from '../../git/commits';
import { replay } from '../../git/merge';
import { treeOf } from '../../git/repository';
import { changedFiles } from '../../git/trees';
import { readHistory } from '../../task/history';
import { whileOwning } from '../../task/owner';
import { post, updateTask, type Task } from '../../task/task';
import { uncommittedOf } from '../../task/uncommitted';
import { bulleted } from '../../text';
import { refuseSnapshot } from '../../vcs/git-snapshot';
import { collect } from '../collect';

// A task that runs elsewhere takes its snapshot along, which needs the user's word.

export class ConsentNeeded extends TaskyardError {
  constructor(
    name: string,
    readonly place: string,
    readonly files: string[],
  ) {
    const ways = `To send them: "taskyard start ${name} --with-snapshot". To go without them: "taskyard start ${name} --clean".`;
    const cause = `${name} holds your uncommitted edits to these files, which would go to ${place}`;
    super('needs_snapshot', `${cause}:\n${bulleted(files)}\n${ways}`);
  }
}

/** `place` completes "would go to". */
export async function requireConsent(task: Task, place: string): Promise<void> {
  const { name, choices } = task.record;
  if (choices.sendsSnapshot) return;
  const { snapshot, start } = await readHistory(task);
  // What lies beneath the task goes along, and can be another task's snapshot.
  await refuseSnapshot(task.repository.root, `${(snapshot ?? start).id}^`);
  if (!snapshot) return;
  const changes = await changedFiles(task.repository, `${snapshot.id}^`, snapshot.id);
  throw new ConsentNeeded(
    name,
    place,
    changes.map(({ path }) => path),
  );
}

/** Moves the task onto the commit beneath its snapshot. The user's checkout has those edits, and keeps them. */
export function dropSnapshot(task: Task): Promise<void> {
  const { repository, record } = task;
  const rewrite = async (tip: string) => {
    const { snapshot, start, commits } = await readHistory(task, tip);
    const [beneath] = snapshot?.parents ?? [];
    if (!beneath) return tip;
    const changes = await replay(repository, [start, ...commits], await treeOf(repository, beneath));
    if (!changes) {
      const advice = 'Start it with --with-snapshot, or on this machine.';
      throw new TaskyardError('needs_snapshot', `${record.name} builds on your uncommitted edits. ${advice}`);
    }
    await post(task, 'DECISION', 'It goes on without the uncommitted edits that it was written on.');
    return writeCommits(repository, beneath, changes);
  };
  return whileOwning(task, async () => {
    await collect(task, { rewrite });
    await updateTask(task, ({ uncommitted }) => ({
      uncommitted: uncommittedOf([], uncommitted?.leftOut ?? []),
    }));
  });
}
