import type { ToolName } from '../../tool/record';
import { fix } from './fix';
import { impl } from './impl/flow';
import { issue } from './issue';
import { spec } from './spec/spec';
import type { Tool } from './tool';

export const TOOLS: Record<ToolName, Tool<unknown, unknown>> = { spec, issue, fix, impl };
