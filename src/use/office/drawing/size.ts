export const scaled = <Sized extends { width: number; height: number }>(sized: Sized, factor: number): Sized => ({
  ...sized,
  width: Math.round(sized.width * factor),
  height: Math.round(sized.height * factor),
});
