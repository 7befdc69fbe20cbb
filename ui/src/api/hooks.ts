import { useEffect, useRef, useState } from "preact/hooks";
import { api, asFailure, type Failure } from "./client";
import { child, connection, hurry, isServerUp } from "./store";
import type { Child } from "./types";

export interface Answer<T> {
  data?: T;
  failure?: Failure;
  isLoading: boolean;
}

interface Options<T> {
  body?: object;
  /** The body only says where to go on from, and may be changed in place between two rounds. */
  bodyIsCursor?: boolean;
  /** Asks again when this changes, and keeps the old answer meanwhile. */
  renewOn?: unknown;
  /** As part of the question: when it changes, the old answer is hidden. */
  resetOn?: unknown;
  /** How many milliseconds to wait before asking again, if at all. */
  every?: (data: T | undefined) => number | undefined;
}

/**
 * Asks the API. An answer is never shown for another question, and a renewal that fails keeps the
 * last one. After a failure it asks again when the server or the warehouse comes back.
 */
export function useApi<T>(path: string | null, options: Options<T> = {}): Answer<T> {
  const question = JSON.stringify([path, options.bodyIsCursor || options.body, options.resetOn]);
  const [answer, setAnswer] = useState<Answer<T> & { question?: string }>({ isLoading: true });
  const returns = useReturns(answer.failure !== undefined);

  // `question` stands for path and body.
  useEffect(() => {
    if (path === null) return;
    const leaving = new AbortController();
    let timer: number | undefined;
    let last = answer.question === question ? answer.data : undefined;
    const ask = async () => {
      let failure: Failure | undefined;
      try {
        last = await api<T>(path, options.body, leaving.signal);
      } catch (error) {
        failure = asFailure(error);
      }
      if (leaving.signal.aborted) return;
      setAnswer({ question, data: last, failure, isLoading: false });
      const pause = options.every?.(last);
      if (pause !== undefined) timer = setTimeout(ask, document.hidden ? 30_000 : pause);
    };
    ask();
    return () => {
      leaving.abort();
      clearTimeout(timer);
    };
  }, [question, options.renewOn, returns]);

  return answer.question === question ? answer : { isLoading: path !== null };
}

/** Counts the times that the way to the warehouse has reopened while `isWaiting`. */
function useReturns(isWaiting: boolean): number {
  const isOpen = isServerUp.value && connection.value?.is_up === true;
  const seen = useRef({ isOpen, count: 0 }).current;
  if (isOpen && !seen.isOpen && isWaiting) seen.count++;
  seen.isOpen = isOpen;
  return seen.count;
}

export interface Action<T> {
  run: (path: string, body?: object) => Promise<T | undefined>;
  isBusy: boolean;
  failure?: Failure;
}

/** A POST that a person asks for. */
export function useAction<T>(): Action<T> {
  const [state, setState] = useState<{ isBusy: boolean; failure?: Failure }>({ isBusy: false });
  const run = async (path: string, body: object = {}) => {
    setState({ isBusy: true });
    try {
      const result = await api<T>(path, body);
      setState({ isBusy: false });
      return result;
    } catch (error) {
      setState({ isBusy: false, failure: asFailure(error) });
    } finally {
      hurry();
    }
  };
  return { ...state, run };
}

/** For a page that has learnt something which the snapshot does not show yet. */
export function useNewSnapshotIf(isBehind: boolean): void {
  const refresh = useAction();
  useEffect(() => {
    if (isBehind) refresh.run("refresh");
  }, [isBehind]);
}

/** The server's latest command, and the few before it. */
export function ownCommands(): Child[] {
  return child.value ? [child.value, ...(child.value.earlier ?? [])] : [];
}

export interface Command extends Action<unknown> {
  /** How its own command ended, never another's. */
  ended?: Child;
  /** It has ended, but the server no longer knows how. */
  isForgotten: boolean;
}

/** An action that starts the server's child. It is busy until that has ended. */
export function useCommand(): Command {
  const action = useAction<{ number: number }>();
  const [number, setNumber] = useState<number>();
  const own = ownCommands().find((command) => command.number === number);
  const ended = own?.is_running ? undefined : own;
  const isForgotten = number !== undefined && !own && (child.value?.number ?? 0) > number;
  return {
    run: async (path, body) => {
      setNumber(undefined);
      setNumber((await action.run(path, body))?.number);
    },
    failure: action.failure,
    isBusy: action.isBusy || (number !== undefined && !ended && !isForgotten),
    ended,
    isForgotten,
  };
}
