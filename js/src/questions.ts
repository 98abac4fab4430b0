/** Asking Python for more than a view started with. */

import type { Link } from "./registry";

const PATIENCE = 1500;
const WAITING = "Waiting for Python, which is busy or has been restarted.";

/** Questions with answers. Another tab's answers arrive here too, and are ignored. */
export class Questions {
  private readonly waiting = new Map<string, (answer: never) => void>();

  constructor(private readonly link: Link) {
    link.listen<{ ticket: string; answer: never }>(({ ticket, answer }) => {
      this.waiting.get(ticket)?.(answer);
      this.waiting.delete(ticket);
    });
  }

  ask<Answer>(question: object): Promise<Answer> {
    const ticket = Math.random().toString(36);
    return new Promise((resolve) => {
      this.waiting.set(ticket, resolve);
      this.link.model.send({ ticket, ...question });
    });
  }
}

/** An answer. If it is slow to come, `status` says why. */
export async function awaited<Answer>(answer: Promise<Answer>, status: Element): Promise<Answer> {
  const timer = setTimeout(() => status.replaceChildren(WAITING), PATIENCE);
  return answer.finally(() => clearTimeout(timer));
}
