import type { Ecosystem } from '../ecosystem';
import { checks } from './checks';

export const python: Ecosystem = {
  name: 'Python',
  manifest: /^(pyproject\.toml|setup\.(py|cfg)|requirements.*\.txt|Pipfile|tox\.ini|pytest\.ini)$/,
  programs: 'python python3 pytest tox nox uv uvx poetry hatch ruff flake8 pylint black mypy pyright'.split(
    ' ',
  ),
  checks,
};
