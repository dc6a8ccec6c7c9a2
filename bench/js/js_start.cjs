console.log("hello");
// It stays for the driver to read its peak memory.
if (process.argv[2] === "stay") setTimeout(() => {}, 60_000);
