import type { ToolName } from '../../tool/record';
import { fix } from './fix';
import { issue } from './issue';
import type { Tool } from './tool';

export const TOOLS = { issue, fix } as Record<ToolName, Tool<unknown, unknown>>;
