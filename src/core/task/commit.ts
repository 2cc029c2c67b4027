import { cp } from 'node:fs/promises';
import path from 'node:path';
import { withTrailers, writeCommit } from '../git/commits';
import { createRefs, currentBranch, publicRemoteUrl, treeOf } from '../git/repository';
import type { Repository } from '../git/repository';
import { editIndex, indexOf, readBlob, writeBlob } from '../git/trees';
import { captureWorkingTree } from '../git/working-tree';
import { exists, withScratch } from '../store/files';
import { withLock } from '../store/lock';
import { titleOf, TRAILERS } from './format';
import { checkName, freeName } from './names';
import { taskRecord, type Choices, type TaskRecord } from './record';
import { freeTaskFile, startingPoint, startMessage } from './start';
import { branchRef, seenIndexFile, taskFolder, taskId, updateTask, workRef, type Task } from './task';

export interface NewTask {
  prompt: string;
  name?: string;
  /** Start from HEAD, without the uncommitted work. */
  clean?: boolean;
  choices: Choices;
  /** What its record holds from the first write on. */
  facts?: Partial<TaskRecord>;
}

/** Writes a task's commits and its branch with plumbing alone, so the user's checkout stays as it is. */
export function commitTask(repository: Repository, request: NewTask): Promise<Task> {
  return withScratch((scratch) => commitIn(scratch, repository, request));
}

async function commitIn(scratch: string, repository: Repository, request: NewTask): Promise<Task> {
  const head = await startingPoint(repository);
  const [captured, headTree, base, remote, blob] = await Promise.all([
    request.clean ? undefined : captureWorkingTree(repository, scratch),
    treeOf(repository, head),
    currentBranch(repository),
    publicRemoteUrl(repository),
    writeBlob(repository, request.prompt),
  ]);
  const seen = captured?.tree ?? headTree;
  const index = captured ? path.join(scratch, 'task-index') : await indexOf(repository, head, scratch);
  if (captured) await cp(captured.index, index, { preserveTimestamps: true });
  const title = titleOf(request.prompt);

  return withLock(path.join(repository.stateDir, 'names'), async () => {
    if (request.name) await checkName(repository, request.name);
    const name = request.name ?? (await freeName(repository, title));
    const file = await freeTaskFile(
      name,
      async (it) =>
        (await exists(taskFolder({ repository, id: taskId(name, it) }))) ||
        (await readBlob(repository, seen, it)) !== undefined,
    );
    const snapshot = withTrailers('Snapshot of uncommitted work', [[TRAILERS.snapshot, name]]);
    const parent =
      seen === headTree ? head : await writeCommit(repository, { tree: seen, message: snapshot }, [head]);
    const { devshell, scope } = request.choices;
    const message = startMessage(title, { name, remote, base, devshell, scope });
    const tree = await editIndex(repository, index, [{ path: file, mode: '100644', blob }]);
    const start = await writeCommit(repository, { tree, message }, [parent]);

    const facts = { name, title, file, base, checkout: repository.root, createdAt: new Date().toISOString() };
    const record = taskRecord.parse({
      ...facts,
      ...request.facts,
      choices: request.choices,
      state: 'created',
      published: start,
      tree,
    });
    const task = { repository, id: taskId(name, file), record };
    await createRefs(repository, [branchRef(task), workRef(task)], start);
    await updateTask(task, {});
    if (captured) await cp(captured.index, seenIndexFile(task), { preserveTimestamps: true });
    return task;
  });
}
