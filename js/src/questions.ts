/** Asking Python for more than a view started with. */

import type { Connection } from "./connection";

const PATIENCE = 1500;
const WAITING = "Waiting for Python, which is busy or has been restarted.";
const LOST = "Python is not there to answer.";

interface Waiting {
  resolve(answer: never): void;
  reject(error: Error): void;
}

/** Questions with answers. Another tab's answers arrive here too, and are ignored. */
export class Questions {
  private readonly waiting = new Map<string, Waiting>();

  constructor(private readonly connection: Connection) {
    connection.listen<{ ticket: string; answer: never }>(({ ticket, answer }) => {
      this.waiting.get(ticket)?.resolve(answer);
      this.waiting.delete(ticket);
    });
    connection.onChange(() => this.giveUpIfLost());
  }

  /** It is rejected if Python is lost before it answers. */
  ask<Answer>(question: object): Promise<Answer> {
    const ticket = Math.random().toString(36);
    return new Promise((resolve, reject) => {
      this.waiting.set(ticket, { resolve, reject });
      this.connection.send({ ticket, ...question });
      this.giveUpIfLost();
    });
  }

  private giveUpIfLost(): void {
    if (!this.connection.isLost) return;
    for (const { reject } of this.waiting.values()) reject(new Error(LOST));
    this.waiting.clear();
  }
}

/** An answer, or undefined if none will come. `status` says why it is slow or missing. */
export async function awaited<Answer>(
  answer: Promise<Answer>,
  status: Element,
): Promise<Answer | undefined> {
  const timer = setTimeout(() => status.replaceChildren(WAITING), PATIENCE);
  try {
    return await answer;
  } catch (error) {
    status.replaceChildren((error as Error).message);
    return undefined;
  } finally {
    clearTimeout(timer);
  }
}
