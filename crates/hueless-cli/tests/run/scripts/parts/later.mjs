export const name = 'later';
