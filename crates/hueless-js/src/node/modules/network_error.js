// The errors of sockets, in Node's words.

/** The error for a failure that a binding has reported, in a call that concerned `hostname`. */
function networkError({ errno, code, description, syscall, address, port }, hostname) {
  if (syscall === undefined) return Object.assign(new Error(description), { code });
  if (address === undefined) {
    return Object.assign(new Error(`${syscall} ${code} ${hostname}`), { errno, code, syscall, hostname });
  }
  const place = port ? `${address}:${port}` : address;
  const error = new Error(syscall === 'listen' ? `listen ${code}: ${description} ${place}` : `${syscall} ${code} ${place}`);
  return Object.assign(error, syscall === 'listen' && { code }, { errno, code, syscall, address, port });
}

module.exports = { networkError };
