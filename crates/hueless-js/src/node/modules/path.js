// The `path` module, for POSIX paths.

function checked(path, name = 'path') {
  if (typeof path !== 'string') require('internal/errors').checkType(path, name, 'string');
  return path;
}

const isAbsolute = (path) => checked(path).startsWith('/');

/** The names along a path, with no `.`, and `..` only at the start of a relative one. */
function stepsOf(path) {
  const steps = [];
  for (const step of path.split('/')) {
    if (step === '' || step === '.') continue;
    if (step !== '..') steps.push(step);
    else if (steps.length > 0 && steps.at(-1) !== '..') steps.pop();
    else if (!isAbsolute(path)) steps.push(step);
  }
  return steps;
}

function normalize(path) {
  const bare = (isAbsolute(path) ? '/' : '') + stepsOf(path).join('/') || '.';
  return path.endsWith('/') && bare !== '/' ? `${bare}/` : bare;
}

const join = (...paths) => normalize(paths.filter((path) => checked(path)).join('/'));

function resolve(...paths) {
  const start = paths.findLastIndex((path, i) => isAbsolute(checked(path, `paths[${i}]`)));
  const whole = start < 0 ? [process.cwd(), ...paths] : paths.slice(start);
  return `/${stepsOf(whole.join('/')).join('/')}`;
}

function relative(from, to) {
  const [here, there] = [checked(from, 'from'), checked(to, 'to')].map((path) => stepsOf(resolve(path)));
  let shared = 0;
  while (shared < here.length && here[shared] === there[shared]) shared++;
  return [...here.slice(shared).fill('..'), ...there.slice(shared)].join('/');
}

function parse(path) {
  const root = isAbsolute(path) ? '/' : '';
  let end = path.length;
  while (path[end - 1] === '/') end--;
  const slash = end === 0 ? -1 : path.lastIndexOf('/', end - 1);
  const base = path.slice(slash + 1, end);
  const dot = base === '..' ? -1 : base.lastIndexOf('.');
  const ext = dot > 0 ? base.slice(dot) : '';
  return { root, dir: slash > 0 ? path.slice(0, slash) : root, base, ext, name: base.slice(0, base.length - ext.length) };
}

function format(parts) {
  if (typeof parts !== 'object' || parts === null || Array.isArray(parts)) {
    throw require('internal/errors').invalidType('pathObject', 'of type object', parts);
  }
  const [root, dir, base, name, ext] = ['root', 'dir', 'base', 'name', 'ext'].map((key) => `${parts[key] || ''}`);
  const file = base || name + (ext && !ext.startsWith('.') ? `.${ext}` : ext);
  return dir && dir !== root ? `${dir}/${file}` : root + file;
}

function basename(path, suffix) {
  if (suffix !== undefined) checked(suffix, 'suffix');
  const { base } = parse(path);
  if (suffix === path) return '';
  return suffix && base !== suffix && base.endsWith(suffix) ? base.slice(0, -suffix.length) : base;
}

const dirname = (path) => parse(path).dir || '.';
const extname = (path) => parse(path).ext;

module.exports = { basename, dirname, extname, format, isAbsolute, join, normalize, parse, relative, resolve };
Object.assign(module.exports, { sep: '/', delimiter: ':', posix: module.exports });
