const { log } = console;
const attempt = async (action) => { try { log(await action()); } catch (error) { log(error.name); } };

const headers = new Headers([['B', ' 1 \n'], ['a', 'é'], ['b', 2], ['Set-Cookie', 'x=1'], ['set-cookie', 'y=2']]);
log([...headers], headers.get('SET-cookie'), headers.getSetCookie(), headers.has('c'), headers.get('c'), new Headers({ a: 1 }));
const copy = new Headers(headers);
copy.append('set-cookie', 'z=3');
copy.set('b', '');
copy.delete('A');
log([...copy.values()], [...headers.keys()]);
for (const bad of [{ 'a b': 1 }, { a: 'x\r\nInjected: 1' }, { a: '中' }, { a: 'x\0' }, [['a']], 'a', null]) await attempt(() => new Headers(bad));

const encoded = new TextEncoder().encode('[1]');
for (const content of [
  '\ud800中', encoded, encoded.buffer, new DataView(encoded.buffer, 1), new URLSearchParams({ a: 'b c' }), new Blob(['x', encoded], { type: 'A/b' }),
  ReadableStream.from([encoded, encoded]), (async function* () { yield 'made'; yield encoded; })(), {}, 5, null,
]) {
  const response = new Response(content);
  const twin = response.clone();
  log(response.headers.get('content-type'), [await response.text()], (await twin.arrayBuffer()).byteLength, response.bodyUsed);
}
const kept = new Response(encoded);
encoded[1]++;
log(await kept.json(), kept.body.locked);
for (const action of [() => kept.text(), () => kept.clone(), () => new Response(ReadableStream.from(['text'])).text(), () => new Response('{').json()]) {
  await attempt(action);
}
const begun = new Response('abc');
log(await begun.body.getReader().read(), begun.bodyUsed);

const json = Response.json({ a: 1 }, { status: 201, statusText: 'Made', headers: { x: 1 } });
log(json.status, json.statusText, json.ok, json.type, [json.url], [...json.headers], await new Response(json.body, json).json());
log([...Response.redirect('http://a/b c', 307).headers], Response.error().type, Response.error().status);
for (const action of [
  () => new Response('', { status: 99 }), () => new Response('', { status: 204 }), () => new Response('', { statusText: 'a\nb' }),
  () => Response.redirect('http://a', 200), () => Response.json(undefined), () => Response.error().headers.set('a', 'b'),
]) await attempt(action);

const first = new Request('http://a/x y#h', { method: 'post', body: 'one', headers: { a: 1 }, redirect: 'manual' });
const second = new Request(first, { headers: { b: 2 } });
log(second.url, second.method, second.redirect, second.mode, [...second.headers], first.bodyUsed, await second.clone().text(), await second.text());
log(new Request('http://a', { method: 'patch'.toUpperCase() }).method, new Request('http://a').body, new Request('http://a').signal.aborted);
for (const values of [
  ['/relative'], ['http://me:secret@a/'], [first], ['http://a', { body: 'x' }], ['http://a', { method: 'GET /' }], ['http://a', { method: 'connect' }],
  ['http://a', { redirect: 'never' }], ['http://a', { signal: {} }], ['http://a', { method: 'PUT', body: new ReadableStream() }],
]) await attempt(() => new Request(...values));

const form = new FormData();
form.append('a"\r\nb', 'one\ntwo');
form.append('gone', 1);
form.append('file', new Blob(['--\r\n中'], { type: 'text/x' }), 'x"; y.txt');
form.set('gone', 2);
for (const [name, value] of await new Response(form).formData()) log([name], value.name ? [value.name, value.type, await value.text()] : [value]);
log([...(await new Response(new URLSearchParams('a=1&a=中')).formData())]);
await attempt(() => new Response('x').formData());
await attempt(() => new Response('--b\r\nContent-Disposition: form-data; name="a"\r\n\r\ncut', { headers: { 'content-type': 'multipart/form-data; boundary=b' } }).formData());
const blob = await new Response('héllo').blob();
log(blob.size, await blob.slice(-3).text(), await new Response(blob.stream()).text(), new File([blob], 'n', { lastModified: 5 }).lastModified);

for (const address of ['data:,a%20b', 'data:Text/X;a=b;base64,5Lit#h', 'data:;base64,*', 'data:x']) {
  await attempt(() => fetch(address).then(async (response) => [response.headers.get('content-type'), await response.text()]));
}
