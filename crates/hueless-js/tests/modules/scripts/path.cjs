const path = require('node:path');

for (const each of ['', '.', '..', '/', 'a', '/a', 'a/', 'a//b/./../c.tar.gz', '/../a/.hidden', '../../a.', './a/../']) {
  const results = ['normalize', 'dirname', 'basename', 'extname', 'isAbsolute'].map((name) => path[name](each));
  console.log(JSON.stringify([each, results, path.parse(each), path.format(path.parse(each))]));
}
console.log(path.join(), path.join('a', '', '..', '..', 'b/'), path.resolve('x', '/a', 'b/', '../c'));
console.log(path.relative('/a/b/c', '/a/d'), path.basename('/a/b.js', '.js'), path.format({ dir: 'd', name: 'n', ext: 'e' }));
