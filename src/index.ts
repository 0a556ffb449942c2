export { type Changed, type ErrorCode, IntercomError } from "./base/errors.ts";
