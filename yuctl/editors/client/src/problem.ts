import { Code, ConnectError } from "@connectrpc/connect";
import { ErrorInfoSchema } from "./gen/google/rpc/error_info_pb.js";

/** A failure in words that a user can act on. Its message is the cause, and then the hint. */
export class Problem extends Error {
  override readonly name = "Problem";
  readonly code: Code;
  readonly hint: string;

  constructor(code: Code, cause: string, hint = "") {
    super(hint ? `${cause}\n${hint}` : cause);
    this.code = code;
    this.hint = hint;
  }

  static from(error: unknown): Problem {
    if (error instanceof Problem) return error;
    const status = ConnectError.from(error);
    if (status.code === Code.Unimplemented) {
      return new Problem(
        status.code,
        "the running daemon is too old for this",
        "Upgrade yu, and run `yuctl daemon stop`.",
      );
    }
    return new Problem(status.code, status.rawMessage, status.findDetails(ErrorInfoSchema)[0]?.metadata.hint);
  }
}
