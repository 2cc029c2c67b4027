import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { Readable } from 'node:stream';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import * as z from 'zod';

/** An MCP server that flags each line with TODO. `steroid_execute_code` takes and answers as MCP Steroid's does. */
function inspector(onCall = (() => {}) as (files) => void) {
  const server = new McpServer({ name: 'inspector', version: '1' });
  const said = (text) => ({ content: [{ type: 'text', text }] });
  const problemsOf = (file) =>
    fs
      .readFileSync(file, 'utf8')
      .split('\n')
      .flatMap((message, index) => (message.includes('TODO') ? { file, line: index + 1, message } : []));
  server.registerTool('problems', { inputSchema: z.object({ path: z.string() }) }, ({ path }) =>
    said(JSON.stringify({ problems: problemsOf(path) })),
  );
  const word = z.string();
  const inputSchema = z.object({ project_name: word, code: word, task_id: word, reason: word });
  server.registerTool('steroid_execute_code', { inputSchema }, (given) => {
    // In place of running the script, which would decode them.
    const files = Buffer.from(/decode\("(.*?)"\)/.exec(given.code)[1], 'base64')
      .toString()
      .split('\0');
    onCall(files);
    return said(`execution_id: eid_1\n${JSON.stringify(files.flatMap(problemsOf), null, 2)}`);
  });
  return server;
}

export const serveOnStdio = () => inspector().connect(new StdioServerTransport());

export async function startInspector(token) {
  const calls = [];
  const handler = createMcpHandler(() => inspector((files) => calls.push(files)));
  const server = http.createServer(async (request, response) => {
    const { method, headers } = request;
    if (headers.authorization !== `Bearer ${token}`) return response.writeHead(401).end();
    const body = method === 'POST' ? Readable.toWeb(request) : undefined;
    const answer = await handler.fetch(new Request(url, { method, headers, body, duplex: 'half' }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    for await (const chunk of answer.body ?? []) response.write(chunk);
    response.end();
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const url = `http://127.0.0.1:${server.address().port}/mcp`;
  return { url, calls, close: () => server.close() };
}
