// The documents of src/server/. Times are milliseconds by the warehouse's clock, and whatever is
// null or absent is unknown.

export type * from "./common";
export type * from "./deployments";
export type * from "./letters";
export type * from "./messages";
export type * from "./project";
export type * from "./quality";
export type * from "./runs";
export type * from "./sensors";
export type * from "./warehouse";
