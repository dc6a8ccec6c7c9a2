const chosen = () => {};
export { chosen as 'module.exports' };
