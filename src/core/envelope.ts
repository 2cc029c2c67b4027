import { version } from '../../package.json';
import type { TaskyardError } from './errors';

interface Ending {
  stage: string;
  started: Date;
  code: number;
  usage?: object;
  result?: object;
  warnings?: string[];
  error?: TaskyardError;
}

/** All that a command prints on stdout with `--json`. Its fields are a public contract. */
export function envelopeText({ stage, started, code, usage, result, warnings, error }: Ending): string {
  const envelope = {
    tool: 'taskyard',
    version,
    ok: !error,
    exit_code: code,
    usage,
    result,
    warnings: warnings?.length ? warnings : undefined,
    error: error && { stage, category: error.category, message: error.message },
    duration_ms: Date.now() - started.getTime(),
    started_at: started.toISOString(),
  };
  return `${JSON.stringify(envelope, null, 2)}\n`;
}
