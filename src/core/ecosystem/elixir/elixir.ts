import { optionalTool } from '../checks/names';
import type { Ecosystem } from '../ecosystem';

/** Only its checks are known. */
export const elixir: Ecosystem = {
  name: 'Elixir',
  manifest: /^mix\.exs$/,
  programs: ['mix'],
  checks: {
    tools: [
      { name: 'mix test', kind: 'test' },
      { name: 'mix format', kind: 'format', problems: { rewrites: /^(?!.* --check-formatted)/ } },
      { name: 'mix credo', kind: 'lint' },
    ],
    // An umbrella project runs the tests of its applications.
    candidates: (project) =>
      Promise.resolve(
        project.ancestors.some((it) => it.has('mix.exs'))
          ? []
          : [
              optionalTool('mix format --check-formatted', false),
              optionalTool('mix credo', false),
              { command: 'mix test', role: 'standard', kind: 'test' },
            ],
      ),
  },
};
