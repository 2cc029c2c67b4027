// The two parts of the SDK that are used, as one lazy library: apart, each would hold a copy of most of the other.

export { McpServer, parseJSONRPCMessage } from '@modelcontextprotocol/server';
export { serveStdio } from '@modelcontextprotocol/server/stdio';
