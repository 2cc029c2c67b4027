import { userSecrets } from '../credentials/files';
import { readCommits } from '../git/commits';
import type { Repository } from '../git/repository';
import { refuseOutgoing, REWRITE_ADVICE } from '../leaks/outgoing';
import { searchable } from '../leaks/values';
import { START_COMMITS } from '../task/format';

/** For the pushes of agent-task and autopush. They have no way to accept a flag, so only the user's own secrets count. */
export async function refuseUserSecrets(
  repository: Repository,
  commit: string,
  remote: string,
): Promise<void> {
  const values = searchable((await userSecrets(repository)).map(({ value }) => value));
  const bases = async () => {
    const [start] = await readCommits(repository, ['-1', '--first-parent', ...START_COMMITS, commit, '--']);
    return start?.parents ?? [];
  };
  // Autopush's remote is usually origin under another name.
  const outgoing = { commit, remote, there: ['--remotes=origin'] };
  await refuseOutgoing(repository, outgoing, { values, bases }, REWRITE_ADVICE);
}
