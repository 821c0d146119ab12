//! The command of an `async` task, which outlives its connection and the run.

use std::io::Write;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Duration;

use stead_core::{Cancel, Diagnostic};
use stead_host::{Error, ErrorKind, Exit, Host, Input, Result, Script};

use super::stand_ins::intercept;

const LOCATE: &str = "case $_job in '~/'*) _job=$HOME/${_job#??} ;; esac";

const START: &str = r#"(umask 077; mkdir -p "$_job") && cat >"$_job/in" || exit
printf %s "$_code" >"$_job/run" || exit
_alone=$(command -v setsid)
$_alone nohup /bin/sh -c "$_supervise" sh "$_job" "$_seconds" "$_alone" </dev/null >/dev/null 2>&1 &
while [ -e "$_job/run" ] && kill -0 $! 2>/dev/null; do sleep 0.01 2>/dev/null || sleep 1; done"#;

/// The script holds the task's environment, so it is deleted before it runs. With `setsid`, all
/// that the command started is killed when time is up.
const SUPERVISE: &str = r#"_job=$1 _alone=$3 _code=$(cat "$1/run")
exec 3<"$_job/in"; rm -f "$_job/in" "$_job/run"
sleep "$2" & _timer=$!
{ (set --; eval "$_code") <&3 >"$_job/out" 2>"$_job/err"
echo $? >"$_job/status.new"; mv "$_job/status.new" "$_job/status"; kill $_timer; } &
wait $_timer || exit 0
if [ -n "$_alone" ]; then kill -KILL 0; else pkill -KILL -P $!; fi"#;

const COLLECT: &str = r#"read -r _status <"$_job/status"
cat "$_job/out"; cat "$_job/err" >&2; rm -rf "$_job"; exit "$_status""#;

const FIRST_LOOK: Duration = Duration::from_millis(20);
const LONGEST_GAP: Duration = Duration::from_millis(500);

pub(super) struct Detached {
    /// The job's folder on the host.
    pub(super) folder: String,
    pub(super) time: Duration,
    /// Ends the waiting, not the command.
    pub(super) cancel: Cancel,
    pub(super) started: Sender<()>,
}

impl Detached {
    /// `host`, on which the user's command runs in the background while its caller waits.
    pub(super) fn on(self, host: Arc<dyn Host>) -> Arc<dyn Host> {
        intercept(host, move |host, script, input, stdout| {
            if script.is_users_own() {
                self.start(host, script, input)?;
                self.wait(host, stdout)
            } else {
                host.stream(script, input, stdout)
            }
        })
    }

    fn script(&self) -> Script {
        Script::new(LOCATE).var("_job", &self.folder)
    }

    fn start(&self, host: &dyn Host, command: &Script, input: Input<'_>) -> Result<()> {
        let script = self.script().then(START).var("_code", command.render()?);
        let script =
            script.var("_supervise", SUPERVISE).var("_seconds", self.time.as_secs().to_string());
        let output = host.run_with(&script.users_own(), input)?;
        if !output.success() {
            let error = Diagnostic::error(format!("cannot start a job in {}", self.folder));
            return Err(Error::failed(error.detail(output.stderr_text().trim())));
        }
        let _ = self.started.send(());
        Ok(())
    }

    /// The command may be what takes the network away for a while.
    fn wait(&self, host: &dyn Host, stdout: &mut dyn Write) -> Result<Exit> {
        let has_ended = self.script().then(r#"[ -e "$_job/status" ]"#);
        let mut gap = FIRST_LOOK;
        loop {
            self.cancel.sleep(gap).map_err(Error::failed)?;
            gap = LONGEST_GAP.min(gap * 2);
            match host.run(&has_ended) {
                Ok(output) if output.success() => break,
                Err(error) if error.kind == ErrorKind::Failed => return Err(error),
                _ => {}
            }
        }
        host.stream(&self.script().then(COLLECT).may_leave_children(), Input::None, stdout)
    }
}
