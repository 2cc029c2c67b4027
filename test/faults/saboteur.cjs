// Node loads this before Taskyard. It counts each file operation and each program that a process starts, and at the
// one that FAULT names, kills that process or fills the disk. Without a fault, it notes the count.
const { createHook } = require('node:async_hooks');
const fs = require('node:fs');

const { role, at, filler, notes } = JSON.parse(process.env.FAULT ?? '{}');
const own = { supervise: 'supervisor', 'clean-up': 'helper', warm: 'helper' }[process.argv[2]] ?? 'cli';
let count = 0;

function untilFull(add) {
  try {
    for (let index = 0; ; index++) add(index);
  } catch {
    // That is the aim.
  }
}

/** Half of the time, not even an empty file or a folder can be made. */
function fill() {
  fs.mkdirSync(filler);
  const [file, block] = [fs.openSync(`${filler}/blocks`, 'a'), Buffer.alloc(1024 * 1024)];
  untilFull(() => fs.writeSync(file, block));
  fs.closeSync(file);
  if (at % 2) untilFull((index) => fs.mkdirSync(`${filler}/${index}`));
}

function strike() {
  fs.writeFileSync(`${notes}/struck`, '');
  if (filler) fill();
  else process.kill(process.pid, 'SIGKILL');
}

if (notes && own !== 'helper') {
  const init = (_id, type) => /^(FSREQ|PROCESSWRAP)/.test(type) && ++count === at && own === role && strike();
  createHook({ init }).enable();
  if (!role) process.on('exit', () => fs.writeFileSync(`${notes}/${own}`, String(count)));
}
