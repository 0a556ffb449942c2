import type { Task } from "../ledger/tasks.ts";
import type { Worker } from "../ledger/workers.ts";
import { findTask, workersOf } from "../tasks/names.ts";
import { findWorker, requireWorker } from "../team/names.ts";
import type { TeamScope } from "../team/scope.ts";

/** Whom a wait names. A task's name stands for its workers, which may start during the wait. */
export class Subjects {
  readonly #scope: TeamScope;
  readonly #workers: Worker[] = [];
  readonly #taskIds: string[] = [];

  constructor(scope: TeamScope, names: readonly string[]) {
    this.#scope = scope;
    for (const name of names) {
      const task = findTask(scope, name);
      if (task && !(task.settled && findWorker(scope, name))) this.#taskIds.push(task.id);
      else this.#workers.push(requireWorker(scope, name));
    }
  }

  /** Without names, a wait is for everyone. */
  get isEveryone(): boolean {
    return this.#workers.length + this.#taskIds.length === 0;
  }

  workers(): Worker[] {
    return [...this.#workers, ...this.#tasks().flatMap((task) => workersOf(this.#scope, task))];
  }

  /** What news of them is from or about. */
  ids(): string[] {
    return [...this.workers().map(({ id }) => id), ...this.#taskIds];
  }

  /** Whether the board has work left for any of them. News can then come while all of them are idle, or none runs. */
  areOnBoard(): boolean {
    const { ledger, team } = this.#scope;
    if (this.isEveryone) return ledger.tasks.anyUnsettled(team.id);
    return (
      this.#tasks().some(({ settled }) => !settled) || this.#workers.some(({ id }) => ledger.tasks.unsettledOf(id))
    );
  }

  #tasks(): Task[] {
    return this.#taskIds.flatMap((id) => this.#scope.ledger.tasks.find(id) ?? []);
  }
}
