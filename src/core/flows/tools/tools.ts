import type { ToolName } from '../../tool/record';
import { fix } from './fix';
import { issue } from './issue';
import { spec } from './spec/spec';
import type { Tool } from './tool';

export const TOOLS = { spec, issue, fix } as Record<ToolName, Tool<unknown, unknown>>;
