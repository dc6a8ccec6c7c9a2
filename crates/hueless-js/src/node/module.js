// CommonJS. The binding finds and compiles files.
const cache = { __proto__: null };
const directoryOf = (file) => file.slice(0, file.lastIndexOf("/")) || "/";
let main;

function createRequire(file, parent) {
  file = binding.pathOf(`${file}`);
  function resolve(name) {
    if (typeof name !== "string") {
      const error = new TypeError('The "id" argument must be of type string');
      throw Object.assign(error, { code: "ERR_INVALID_ARG_TYPE" });
    }
    return binding.resolve(file, name);
  }
  const requireHere = (name) => load(resolve(name), parent);
  return Object.assign(requireHere, { resolve, cache, main });
}

function run(file, body, parent, isMain) {
  const path = directoryOf(file);
  const module = { id: isMain ? "." : file, filename: file, path, exports: {}, loaded: false };
  if (isMain) main = module;
  const require = createRequire(file, module);
  Object.defineProperties(module, { require: { value: require }, parent: { value: parent } });
  cache[file] = module;
  try {
    body.call(module.exports, module.exports, require, module, file, path);
    module.loaded = true;
  } finally {
    if (!module.loaded) delete cache[file];
  }
  return module.exports;
}

function load(file, parent) {
  if (file.startsWith("node:")) return require(file);
  if (cache[file]) return cache[file].exports;
  const compiled = binding.compile(file);
  const body = typeof compiled === "function" ? compiled : (_exports, _require, module) => (module.exports = compiled);
  return run(file, body, parent, false);
}

module.load = load;
module.runEntry = (file, body) => run(file, body, null, true);

exports.createRequire = (file) => createRequire(file);
exports.builtinModules = binding.builtins;
exports.isBuiltin = (name) => binding.builtins.includes(name.replace(/^node:/, ""));
