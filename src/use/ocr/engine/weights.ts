/** PaddlePaddle's own ONNX exports on Hugging Face: each network's revision, and the SHA-256 of its files. */
export const WEIGHTS = [
  {
    name: 'PP-OCRv6_tiny_det',
    revision: '2ba1506c0380b8f0b03dd142459aac66d4421f6c',
    files: { onnx: '193bab7a04fca699a6c82e6abb5b81bdb28177f0abd4062552b04908dafb19f8' },
  },
  {
    name: 'PP-OCRv6_tiny_rec',
    revision: '2612ab37152ae0a677521bae4e1e3d4fb4cf7c30',
    files: {
      onnx: '9ef676d6ed3c88256a2d92c640c44f25b0c40947e111b14b8be8f594091563e6',
      yml: '66170210bad538e83fff3c4a3867e547d6bf20b50d64b20347c4b913f3034ea1',
    },
  },
  {
    name: 'PP-OCRv6_small_rec',
    revision: 'b8f84f0b80c529de40b4fbb3544b84fa7233a513',
    files: {
      onnx: '5435fd747c9e0efe15a96d0b378d5bd157e9492ed8fd80edf08f30d02fa24634',
      yml: 'ab078671bb49f06228eadccd34f1bb501e157f7a047095ffb943ba81512c77d1',
    },
  },
];
