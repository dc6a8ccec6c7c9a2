import outcomes from './cycle.cjs';
import './later.mjs';

export default outcomes;
