// CommonJS. The binding finds and compiles files.
const cache = { __proto__: null };
const directoryOf = (file) => file.slice(0, file.lastIndexOf("/")) || "/";
const errors = () => require("internal/errors");
let main;

function find(file, name, role) {
  if (typeof name !== "string") errors().checkType(name, role, "string");
  return binding.resolve(file, name);
}

function findUnder(paths, name) {
  if (!Array.isArray(paths)) throw errors().invalidValue("options.paths", paths);
  for (const path of paths) {
    errors().checkType(path, "options.paths", "string");
    try {
      return find(`${path}/[require]`, name, "request");
    } catch (error) {
      if (error.code !== "MODULE_NOT_FOUND") throw error;
    }
  }
  throw errors().coded(Error, "MODULE_NOT_FOUND", `Cannot find module '${name}' from any of options.paths`);
}

function createRequire(file, parent) {
  function resolve(name, options) {
    if (typeof name === "string" && exports.isBuiltin(name)) return name;
    return options?.paths === undefined ? find(file, name, "request") : findUnder(options.paths, name);
  }
  function requireHere(name) {
    if (name === "") throw errors().invalidValue("id", name, "must be a non-empty string");
    return load(find(file, name, "id"), parent);
  }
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
  if (typeof compiled === "function") return run(file, compiled, parent, false);
  const value = compiled === undefined ? binding.requireModule(file) : compiled;
  return run(file, (_exports, _require, module) => (module.exports = value), parent, false);
}

module.load = load;
module.runEntry = (file, body) => run(file, body, null, true);

exports.createRequire = (filename) => {
  let file = typeof filename === "string" ? filename : filename?.href;
  if (typeof file === "string" && file.startsWith("file:")) file = binding.pathOfUrl(file);
  if (typeof file !== "string" || !file.startsWith("/")) {
    throw errors().invalidValue("filename", filename, "must be a file URL object, file URL string, or absolute path string");
  }
  return createRequire(file.endsWith("/") ? `${file}[require]` : file);
};
exports.builtinModules = binding.builtins;
exports.isBuiltin = (name) => typeof name === "string" && binding.builtins.includes(name.replace(/^node:/, ""));
