/** The files of the demo's project. A worker is any program that reads its mail and hands off when asked. */
export const WORKER_SCRIPTS: Readonly<Record<string, string>> = {
  "api.sh": worker(
    'intercom report ready_for_review "GET /orders works, with paging."; status done',
    "GET /orders is in src/orders.ts. Left: the rate limit.",
  ),
  "tests.sh": worker('intercom report working "3 of 8 cases written."', "3 of 8 checkout cases are written."),
  "dev-server.sh": "while read -r _; do :; done\n",
};

function worker(onTask: string, handoff: string): string {
  return String.raw`status() { printf '\033]7501;state=%s\033\\' "$1"; }
status working
while mail=$(intercom inbox --wait --json); do
  case $mail in
    *handoff_request*) intercom handoff "${handoff}"; status idle ;;
    *) ${onTask} ;;
  esac
done
`;
}
