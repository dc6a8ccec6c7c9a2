//! The order of callbacks, and what keeps a program alive.

use crate::project::run;

#[test]
fn a_timers_promise_jobs_run_before_the_next_timer() {
    let script = "for (const t of 'ab') setTimeout(() => {
        console.log(t);
        Promise.resolve().then(() => console.log(t + 1)).then(() => console.log(t + 2));
    }, 0);";
    run("main.js", script).prints(&["a", "a1", "a2", "b", "b1", "b2"]);
}

#[test]
fn next_ticks_come_before_jobs_except_at_the_top_of_an_es_module() {
    let script = "queueMicrotask(() => console.log('job')); process.nextTick(console.log, 'tick', 1);";
    run("main.cjs", script).prints(&["tick 1", "job"]);
    run("main.mjs", script).prints(&["job", "tick 1"]);
}

#[test]
fn only_referenced_timers_keep_a_program_alive() {
    let script = "const idle = setTimeout(() => console.log('never'), 1e7).unref();
        setInterval(() => {}, 1).unref();
        const back = setTimeout(() => console.log('fired'), 2).unref().ref();
        console.log(idle.hasRef(), back.hasRef());";
    run("main.js", script).prints(&["false true", "fired"]);
}

#[test]
fn refresh_moves_a_timer_back_and_revives_one_that_fired_but_not_one_that_was_cleared() {
    let script = "let runs = 0;
        const a = setTimeout(function (x) { console.log(x, this === a); if (++runs < 2) a.refresh(); }, 1, 'a');
        setTimeout(() => console.log('b'), 1);
        a.refresh();
        const c = setTimeout(() => console.log('c'), 1);
        clearTimeout(c);
        c.refresh();";
    run("main.js", script).prints(&["b", "a true", "a true"]);
}

#[test]
fn timers_are_cleared_by_handle_or_number_and_odd_arguments_are_taken_as_in_node() {
    let script = "const never = () => console.log('never');
        clearTimeout(+setTimeout(never, 1));
        clearInterval(`${setInterval(never, 1)}`);
        clearImmediate(setImmediate(never));
        for (const odd of [undefined, null, {}, 'x', 99]) clearTimeout(odd);
        for (const delay of [NaN, -5, '1', undefined, 0.3]) setTimeout(console.log, delay, String(delay));
        try { setTimeout('code'); } catch (error) { console.log(error.name, error.code); }";
    run("main.js", script).prints(&["TypeError ERR_INVALID_ARG_TYPE", "NaN", "-5", "1", "undefined", "0.3"]);
    run("main.js", "setTimeout(console.log, 2 ** 31, 'soon')")
        .ends(0, &["soon"])
        .says("TimeoutOverflowWarning: 2147483648 does not fit");
    run("main.js", "setTimeout(() => {}, Infinity)").says("Infinity does not fit");
}

#[test]
fn a_delay_counts_from_the_call_however_long_the_callback_has_run() {
    let script = "setTimeout(() => {
        for (const end = Date.now() + 30; Date.now() < end; );
        const start = performance.now();
        setTimeout(() => console.log(performance.now() - start >= 20), 20);
    });";
    run("main.js", script).prints(&["true"]);
}

#[test]
fn a_timer_that_a_timer_sets_waits_for_the_immediates_however_late_it_is() {
    let script = "const spin = () => { for (const end = Date.now() + 4; Date.now() < end; ); };
        setTimeout(() => {
            setTimeout(console.log, 1, 'timer');
            setImmediate(console.log, 'immediate');
            spin();
        }, 1);
        setTimeout(spin, 2);
        spin();";
    run("main.js", script).prints(&["immediate", "timer"]);
}

#[test]
fn timers_that_are_due_together_survive_a_throw_and_heed_a_clear() {
    let script = "process.on('uncaughtException', console.log);
        setTimeout(() => { clearTimeout(b); throw 'a'; }, 1);
        const b = setTimeout(console.log, 1, 'b');
        setTimeout(() => { console.log('c'); process.exit(); }, 1);
        setTimeout(console.log, 1, 'd');";
    run("main.js", script).prints(&["a uncaughtException", "c"]);
}
