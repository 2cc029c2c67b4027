import { TOKEN } from '../support/forge';
import { packStandIn } from './install';

/** In place of the editor's sign-in to a GitHub Enterprise Server, which needs a browser and the real service. */
export function packSignIn(world) {
  const session = { id: '1', accessToken: TOKEN, account: { id: '1', label: 'me' }, scopes: ['repo'] };
  const source = `const { authentication, EventEmitter } = require('vscode');
    const [sessions, changed] = [[], new EventEmitter()];
    exports.activate = () => authentication.registerAuthenticationProvider('github-enterprise', 'GitHub Enterprise', {
      onDidChangeSessions: changed.event,
      getSessions: async () => sessions,
      async createSession() {
        sessions.push(${JSON.stringify(session)});
        changed.fire({ added: sessions });
        return sessions[0];
      },
    });`;
  return packStandIn(world, 'test.sign-in', source, 'onAuthenticationRequest:github-enterprise');
}
