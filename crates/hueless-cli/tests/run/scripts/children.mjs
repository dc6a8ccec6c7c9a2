import { exec, execFile, execFileSync, execSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { promisify } from 'node:util';

async function textOf(stream) {
  let text = '';
  for await (const piece of stream.setEncoding('utf8')) text += piece;
  return text;
}
const closed = (child) => new Promise((resolve) => child.on('close', (...ending) => resolve(ending)));
const failure = (promise, ...names) => promise.catch((error) => names.map((name) => error[name]));
const run = promisify(exec);

const words = ['a b', '$HOME', '; echo no', '*', '"\'', '', '-n', '你好\n'];
console.log(JSON.stringify(await textOf(spawn('printf', ['<%s>', ...words]).stdout)));
console.log(execFileSync('printf', ['<%s>', ...words], { encoding: 'utf8' }) === words.map((word) => `<${word}>`).join(''));

{
  const events = [];
  const child = spawn('sh', ['-c', 'cat; echo "$0 $A $B $PWD" >&2; exit 3'], { cwd: '/', env: { A: 1, PATH: process.env.PATH }, argv0: 'me' });
  for (const name of ['spawn', 'exit', 'close']) child.on(name, (...values) => events.push([name, ...values]));
  child.stdin.write('68690a', 'hex');
  child.stdin.end(Buffer.from('there'), () => events.push('ended'));
  console.log(await Promise.all([textOf(child.stdout), textOf(child.stderr), closed(child)]), events);
  console.log(typeof child.pid, child.exitCode, child.kill(), child.spawnargs[0]);
}

{
  // More than the pipes hold, so that each stage has to hold back the one before.
  const [first, second] = [spawn('head', ['-c', '3000000', '/dev/zero']), spawn('wc', ['-c'])];
  first.stdout.pipe(second.stdin);
  console.log(Number(await textOf(second.stdout)));
  const cat = spawn('cat');
  const drained = once(cat.stdin, 'drain').then(() => cat.stdin.end());
  console.log(cat.stdin.write('é'.repeat(500_001)), (await textOf(cat.stdout)) === 'é'.repeat(500_001), (await drained).writableEnded);
  console.log(await closed(spawn('echo', ['nobody reads this'])));
}

for (const signal of [undefined, 'SIGKILL', 2]) {
  const child = spawn('cat');
  console.log(child.kill(0), child.kill(signal), child.killed, await closed(child));
}
console.log(await closed(spawn('cat', { timeout: 1, killSignal: 'SIGHUP' })));
{
  const controller = new AbortController();
  const child = spawn('cat', { signal: controller.signal }).on('error', (error) => console.log(error.name, error.cause));
  controller.abort('enough');
  console.log(await closed(child));
}
{
  const child = spawn('no-such-program', ['x']).on('error', (error) => console.log(error.message, { ...error }));
  console.log(child.pid, await closed(child));
}
{
  const child = spawn('echo', ['inherited'], { stdio: ['ignore', 'inherit', 'ignore'] });
  await closed(child);
  console.log(child.stdio);
  const leadsItsGroup = 'test $(cut -d" " -f5 /proc/$$/stat 2>/dev/null || ps -o pgid= -p $$) = $$';
  for (const detached of [true, false]) console.log(await closed(spawn(leadsItsGroup, { shell: true, detached })));
}

console.log(await run('echo $((1 + 2)); echo two >&2'), await run('printf a', { encoding: 'buffer' }));
console.log(await failure(run('echo out; echo err >&2; exit 4'), 'message', 'code', 'killed', 'signal', 'cmd', 'stdout'));
console.log(await failure(run('exec cat', { timeout: 1 }), 'code', 'killed', 'signal'));
console.log(await failure(run('echo 123456', { maxBuffer: 3 }), 'name', 'code', 'message', 'stdout'));
console.log(await failure(run('exec cat', { signal: AbortSignal.abort() }), 'name', 'code'));
console.log(await failure(promisify(execFile)('no-such-program'), 'code', 'path', 'cmd', 'stdout'));

const brief = ({ status, signal, stdout, stderr, error }) => [status, signal, stdout, stderr, error?.code];
console.log(brief(spawnSync('sh', ['-c', 'cat; echo e >&2; exit 2'], { input: 'in' })));
console.log(brief(spawnSync('sleep', ['100'], { timeout: 1, encoding: 'utf8' })));
console.log(brief(spawnSync('no-such-program')), brief(spawnSync('true', { stdio: 'ignore' })));
console.log(spawnSync('yes', { maxBuffer: 10 }).error.code, spawnSync('cat', { input: new Uint16Array(400_000) }).stdout.length);
try {
  execSync('echo out; echo err >&2; exit 5', { stdio: 'pipe', encoding: 'utf8' });
} catch (error) {
  console.log([error.message, error.status, error.output]);
}

{
  // The loop is held until the child has ended, so that it learns of the exit and the broken pipe together.
  const child = spawn('head', ['-c', '1'], { stdio: ['pipe', 'ignore', 'ignore'] });
  child.stdin.end(Buffer.alloc(4 << 20));
  execSync(`until grep -q ') Z' /proc/${child.pid}/stat || ! test -e /proc/${child.pid}; do sleep 0.01; done`);
  const [error] = await once(child.stdin, 'error');
  console.log(error.code, error.message);
}

// A signal with a listener does not end the program.
const running = setInterval(() => {}, 1000);
const signalled = once(process, 'SIGTERM');
execFileSync('sh', ['-c', `kill ${process.pid}`]);
console.log(await signalled);
clearInterval(running);
