import './jitless';
import { render } from 'preact';
import { App } from './app';
import { saveAddress, send } from './host';
import { toPage } from './protocol/messages';
import { dispatch } from './store';
import './style.css';

const root = document.getElementById('root') ?? document.body;

render(<App />, root);
window.addEventListener('message', ({ data }) => {
  const message = toPage.safeParse(data).data;
  if (message?.type === 'task') saveAddress(message.address);
  if (message) dispatch(message);
});
root.addEventListener('click', followLink);
root.addEventListener('keydown', (event) => event.key === 'Enter' && followLink(event));
send({ type: 'ready' });

/** No link in an agent's text has an `href`, so the browser follows none. The extension decides what opens. */
function followLink({ target }: Event): void {
  const link = target instanceof Element ? target.closest<HTMLElement>('[role=link]') : null;
  const { url, path, line } = link?.dataset ?? {};
  if (url) send({ type: 'openUrl', url });
  else if (path) send({ type: 'openPath', path, line: Number(line) || undefined });
}
