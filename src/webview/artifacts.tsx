import { Empty, FileLink } from './parts';
import type { TaskSummary } from './protocol/task';

const PURPOSES: Record<string, string> = {
  'prompt.md': 'What the agent was given',
  'changes.patch': 'The task’s change after this run',
  'agent-stdout.txt': 'All of the agent’s output',
  'agent-stderr.txt': 'All of the agent’s error output',
  'events.jsonl': 'The transcript, one event a line',
  'run.json': 'Times, usage and verdict',
  'cwd.txt': 'Where and how the agent was started',
  'pid.txt': 'The agent’s process',
  'run-agent.sh': 'Gives the same prompt again, as a new task',
  'devcontainer.log': 'How the task’s container was built and started',
};

export function Artifacts({ task: { artifacts, kind } }: { task: TaskSummary }) {
  if (artifacts.length === 0) return <Empty>There are no files of a run yet.</Empty>;
  return (
    <table class="files">
      <thead>
        <tr>
          <th scope="col">File</th>
          <th scope="col">Holds</th>
          <th scope="col">Size</th>
        </tr>
      </thead>
      <tbody>
        {artifacts.map(({ name, file, size }) => (
          <tr key={name}>
            <td>
              <FileLink file={file}>{name}</FileLink>
            </td>
            <td>{purposeOf(name, kind)}</td>
            <td>{describeSize(size)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function purposeOf(name: string, kind: TaskSummary['kind']): string | undefined {
  if (kind !== 'task' && name === 'run-agent.sh') return 'The script that starts such a run';
  return PURPOSES[name] ?? (kind === 'task' && name.endsWith('.log') ? 'The output of a check' : undefined);
}

function describeSize(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}
