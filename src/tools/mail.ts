// The names of the tools that Pi's extension treats specially.
export const send = { name: "intercom_send" };
export const wait = { name: "intercom_wait" };
export const reportHandoff = { name: "intercom_report_handoff" };
