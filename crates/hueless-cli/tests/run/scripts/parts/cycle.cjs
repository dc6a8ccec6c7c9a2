// It runs in the middle of cycle.mjs, and before later.mjs has had its turn.
exports.later = require('./later.mjs').name;
try {
  require('./cycle.mjs');
} catch (error) {
  exports.cycle = error.code;
}
