export default (globalThis.loads = (globalThis.loads ?? 0) + 1);
export const { url } = import.meta;
