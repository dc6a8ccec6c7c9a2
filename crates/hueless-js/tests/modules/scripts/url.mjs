import url from 'node:url';

const { log } = console;
const attempt = (action) => { try { log(action()); } catch (error) { log(error.name, error.code); } };

log(new URL('HTTPS://me:p%40ss@Bücher.example:443/a/../b c/中?q=ä b#x y'), url.URL === URL);
for (const input of ['../x?y', '//other/', '?only', '#frag', 'http://[::1]:80/', 'http://0x7f.1/', 'mailto:a@b', '\ud800', 'http://', 'http://a b/']) {
  attempt(() => new URL(input, 'http://host/one/two?q').href);
}
attempt(() => new URL('/no-base'));
attempt(() => new URL());
log(URL.canParse('a:b'), URL.canParse('/b'), URL.canParse('/b', 'http://a'), URL.parse('no'), JSON.stringify([new URL('http://a')]));

const address = new URL('http://a/?x=1&x=2');
const { searchParams } = address;
for (const [part, value] of Object.entries({
  protocol: 'https', username: 'a b', password: ':', host: 'b:8', hostname: 'c', port: 'no', pathname: 'p?q', hash: 'h', search: 'y=中',
})) {
  address[part] = value;
  log(address.href, `${searchParams}`);
}
searchParams.append('a&b', 'c=d +');
log(address.search, address.searchParams === searchParams);
address.href = 'http://z/?k';
log([...searchParams]);
searchParams.delete('k');
log(address.href);
attempt(() => (address.href = 'nonsense'));

const params = new URLSearchParams('?b=2&a=%zz&b=1&&c&d=%E4%B8+');
log(params, params.size, params.get('b'), params.getAll('b'), params.get('none'), params.has('b', '3'), params.has('b', 1));
params.sort();
params.set('b', 'one');
params.delete('c', 'other');
params.forEach((value, name) => log(name, value));
log(`${params}`, [...params.keys()], `${new URLSearchParams({ a: [1, 2], b: '~*\'' })}`, `${new URLSearchParams(new Map([[1, 2]]))}`);
attempt(() => new URLSearchParams([['a']]));
attempt(() => params.append('a'));

log(url.pathToFileURL('/a b/#?%/中\n/').href, url.fileURLToPath('file:///a%20b/%E4%B8%AD'));
for (const bad of ['http://a/', 'file://host/a', 'file:///a%2Fb', 5]) attempt(() => url.fileURLToPath(bad));
log(url.domainToASCII('中文.example'), url.domainToUnicode('xn--fiq228c.example'), { ...url.urlToHttpOptions(new URL('http://a:b@[::1]:8/p?q')) });
log(url.format(new URL('http://a:b@中文.example/?q#h'), { auth: false, fragment: false, unicode: true }));
for (const text of ['/a?b=1&b=2&c=%20+', '/a b?"#x', '/a\\b{c}', '//a/b', '?q', '', '*', 'http://Me:pw@Host:80', 'https://[::1]/a?b#c']) {
  log(JSON.stringify([url.parse(text), url.parse(text, true).query]));
}
log(url.format({ protocol: 'http', hostname: '::1', port: 8, pathname: 'a#', query: { a: [1, 'b c'], d: null }, hash: 'h' }));
