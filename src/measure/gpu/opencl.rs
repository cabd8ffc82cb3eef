//! The little of OpenCL 1.2 that the probe needs, loaded at run time. All of its `unsafe` is here.
//!
//! Nothing but events is ever released: each device is measured by a process of its own, which then ends.

use crate::machine::gpus::PciAddress;
use crate::record::GpuFailure;
use std::ffi::{CString, c_char, c_void};
use std::ptr::{null, null_mut};

pub type Result<T> = std::result::Result<T, GpuFailure>;
type Handle = *mut c_void;
type Events = *const Handle;

const DEVICE_TYPE: u32 = 0x1000;
const DEVICE_TYPE_GPU: u64 = 1 << 2;
const DEVICE_TYPE_ALL: u64 = 0xffff_ffff;
const COMPUTE_UNITS: u32 = 0x1002;
const LARGEST_BUFFER: u32 = 0x1010;
const CACHE_SIZE: u32 = 0x101e;
const MEMORY_SIZE: u32 = 0x101f;
const DEVICE_NAME: u32 = 0x102b;
const DRIVER_VERSION: u32 = 0x102d;
const DOUBLE_FP_CONFIG: u32 = 0x1032;
const HOST_UNIFIED_MEMORY: u32 = 0x1035;
const TOPOLOGY_AMD: u32 = 0x4037;
const BOARD_NAME_AMD: u32 = 0x4038;
const PCI_BUS_INFO_KHR: u32 = 0x410f;
const PLATFORM_NAME: u32 = 0x0902;
const KERNEL_WORK_GROUP_SIZE: u32 = 0x11b0;
const PROFILING_START: u32 = 0x1282;
const PROFILING_END: u32 = 0x1283;
const QUEUE_PROFILING: u64 = 1 << 1;
const MEM_READ_WRITE: u64 = 1;
const MEM_ALLOC_HOST_PTR: u64 = 1 << 4;
const MAP_READ_WRITE: u64 = 3;
const BLOCKING: u32 = 1;

/// Declares the functions, each with the type that the standard gives it.
macro_rules! functions {
    ($($name:ident($($argument:ty),*) -> $result:ty;)*) => {
        #[allow(non_snake_case)]
        pub struct OpenCl { $($name: unsafe extern "C" fn($($argument),*) -> $result,)* }

        impl OpenCl {
            pub fn load() -> Result<&'static Self> {
                // SAFETY: the name is a C string. The library's initialisers are trusted as any driver's are.
                let library = unsafe { libc::dlopen(c"libOpenCL.so.1".as_ptr(), libc::RTLD_NOW) };
                if library.is_null() {
                    return Err(GpuFailure::NoDriver);
                }
                Ok(Box::leak(Box::new(Self { $($name: {
                    // SAFETY: the library is open and never closed, and the name ends in a zero.
                    let address = unsafe { libc::dlsym(library, concat!(stringify!($name), "\0").as_ptr().cast()) };
                    // SAFETY: the standard gives the function this type, and a null address becomes `None`.
                    let function = unsafe { std::mem::transmute::<Handle, Option<unsafe extern "C" fn($($argument),*) -> $result>>(address) };
                    function.ok_or(GpuFailure::NoDriver)?
                },)* })))
            }
        }
    };
}

functions! {
    clGetPlatformIDs(u32, *mut Handle, *mut u32) -> i32;
    clGetPlatformInfo(Handle, u32, usize, Handle, *mut usize) -> i32;
    clGetDeviceIDs(Handle, u64, u32, *mut Handle, *mut u32) -> i32;
    clGetDeviceInfo(Handle, u32, usize, Handle, *mut usize) -> i32;
    clCreateContext(*const isize, u32, *const Handle, Handle, Handle, *mut i32) -> Handle;
    clCreateCommandQueue(Handle, Handle, u64, *mut i32) -> Handle;
    clCreateBuffer(Handle, u64, usize, Handle, *mut i32) -> Handle;
    clCreateProgramWithSource(Handle, u32, *const *const c_char, *const usize, *mut i32) -> Handle;
    clBuildProgram(Handle, u32, *const Handle, *const c_char, Handle, Handle) -> i32;
    clCreateKernel(Handle, *const c_char, *mut i32) -> Handle;
    clGetKernelWorkGroupInfo(Handle, Handle, u32, usize, Handle, *mut usize) -> i32;
    clSetKernelArg(Handle, u32, usize, *const Handle) -> i32;
    clEnqueueNDRangeKernel(Handle, Handle, u32, *const usize, *const usize, *const usize, u32, Events, *mut Handle) -> i32;
    clEnqueueCopyBuffer(Handle, Handle, Handle, usize, usize, usize, u32, Events, *mut Handle) -> i32;
    clEnqueueReadBuffer(Handle, Handle, u32, usize, usize, *mut f64, u32, Events, *mut Handle) -> i32;
    clEnqueueWriteBuffer(Handle, Handle, u32, usize, usize, *const f64, u32, Events, *mut Handle) -> i32;
    clEnqueueMapBuffer(Handle, Handle, u32, u64, usize, usize, u32, Events, *mut Handle, *mut i32) -> *mut f64;
    clGetEventProfilingInfo(Handle, u32, usize, *mut u64, *mut usize) -> i32;
    clReleaseEvent(Handle) -> i32;
    clFinish(Handle) -> i32;
}

fn checked(call: &str, code: i32) -> Result<()> {
    if code == 0 { Ok(()) } else { Err(GpuFailure::Refused { call: call.into(), code }) }
}

/// For the calls that return an object, and their code through a pointer.
fn created<T>(call: &str, create: impl FnOnce(*mut i32) -> T) -> Result<T> {
    let mut code = 0;
    let object = create(&raw mut code);
    checked(call, code).map(|()| object)
}

/// For the calls that fill a list. An error means that there is nothing to list.
fn listed(list: impl FnOnce(u32, *mut Handle, *mut u32) -> i32) -> Vec<Handle> {
    const MOST: u32 = 256;
    let (mut handles, mut count) = (vec![null_mut(); MOST as usize], 0);
    let code = list(MOST, handles.as_mut_ptr(), &raw mut count);
    handles.truncate(if code == 0 { count as usize } else { 0 });
    handles
}

/// For the calls that fill a value of any size. It stays zero if the driver does not know the question.
fn answer(ask: impl FnOnce(usize, Handle) -> i32) -> [u8; 1024] {
    let mut words = [0u64; 128];
    ask(size_of_val(&words), words.as_mut_ptr().cast());
    std::array::from_fn(|at| words[at / 8].to_ne_bytes()[at % 8])
}

fn text(bytes: [u8; 1024]) -> String {
    crate::text::one_line(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).trim())
}

fn first<const N: usize>(bytes: [u8; 1024]) -> [u8; N] {
    std::array::from_fn(|at| bytes[at])
}

/// From the standard's four words of domain, bus, device and function, or else from AMD's older structure.
fn pci_address(standard: [u8; 1024], amd: [u8; 1024]) -> Option<PciAddress> {
    const AMD_PCIE: u32 = 1;
    let words = [0, 4, 8, 12].map(|start| u32::from_ne_bytes(std::array::from_fn(|at| standard[start + at])));
    if words != [0; 4] {
        let [domain, bus, device, function] = words;
        return Some(PciAddress { domain: Some(domain), bus, device, function });
    }
    let [bus, device, function] = [amd[21], amd[22], amd[23]].map(u32::from);
    (u32::from_ne_bytes(first(amd)) == AMD_PCIE).then_some(PciAddress { domain: None, bus, device, function })
}

pub struct Device {
    handle: Handle,
    pub name: String,
    pub platform: String,
    pub driver: String,
    pub address: Option<PciAddress>,
    pub is_gpu: bool,
    pub has_doubles: bool,
    pub uses_host_memory: bool,
    pub compute_units: u32,
    pub memory_bytes: u64,
    pub largest_buffer_bytes: u64,
    pub cache_bytes: u64,
}

impl OpenCl {
    fn device(&self, platform: Handle, handle: Handle) -> Device {
        // SAFETY: the handle came from the driver, which writes no more than the size that it is given.
        let about =
            |what| answer(|size, value| unsafe { (self.clGetDeviceInfo)(handle, what, size, value, null_mut()) });
        // SAFETY: the same.
        let platform =
            answer(|size, value| unsafe { (self.clGetPlatformInfo)(platform, PLATFORM_NAME, size, value, null_mut()) });
        let long = |what| u64::from_ne_bytes(first(about(what)));
        // AMD's device name is that of the instruction set, which products of different speeds share.
        let board = text(about(BOARD_NAME_AMD));
        Device {
            handle,
            name: if board.is_empty() { text(about(DEVICE_NAME)) } else { board },
            platform: text(platform),
            driver: text(about(DRIVER_VERSION)),
            address: pci_address(about(PCI_BUS_INFO_KHR), about(TOPOLOGY_AMD)),
            is_gpu: long(DEVICE_TYPE) & DEVICE_TYPE_GPU != 0,
            has_doubles: long(DOUBLE_FP_CONFIG) != 0,
            uses_host_memory: long(HOST_UNIFIED_MEMORY) != 0,
            compute_units: u32::from_ne_bytes(first(about(COMPUTE_UNITS))),
            memory_bytes: long(MEMORY_SIZE),
            largest_buffer_bytes: long(LARGEST_BUFFER),
            cache_bytes: long(CACHE_SIZE),
        }
    }

    /// Of all platforms.
    pub fn devices(&self) -> Result<Vec<Device>> {
        // SAFETY: the list has room for as many as it says.
        let platforms = listed(|most, list, count| unsafe { (self.clGetPlatformIDs)(most, list, count) });
        let of_platform = |&platform: &Handle| {
            // SAFETY: the same.
            let handles = listed(|most, list, count| unsafe {
                (self.clGetDeviceIDs)(platform, DEVICE_TYPE_ALL, most, list, count)
            });
            handles.into_iter().map(move |handle| self.device(platform, handle))
        };
        if platforms.is_empty() {
            Err(GpuFailure::NoDriver)
        } else {
            Ok(platforms.iter().flat_map(of_platform).collect())
        }
    }

    /// Opens the device, and compiles the source for it.
    pub fn open(&'static self, device: &Device, source: &str) -> Result<Context> {
        let (device, start, length) = (device.handle, source.as_ptr().cast(), source.len());
        // SAFETY: each call gets handles that the driver has just made, and lists of the one element that it is told of.
        unsafe {
            let context = created("clCreateContext", |code| {
                (self.clCreateContext)(null(), 1, &device, null_mut(), null_mut(), code)
            })?;
            let queue = |options| {
                created("clCreateCommandQueue", |code| (self.clCreateCommandQueue)(context, device, options, code))
            };
            let program = created("clCreateProgramWithSource", |code| {
                (self.clCreateProgramWithSource)(context, 1, &start, &length, code)
            })?;
            checked(
                "clBuildProgram",
                (self.clBuildProgram)(program, 1, &device, c"".as_ptr(), null_mut(), null_mut()),
            )?;
            Ok(Context {
                cl: self,
                device,
                context,
                program,
                timed_queue: queue(QUEUE_PROFILING)?,
                plain_queue: queue(0)?,
            })
        }
    }
}

pub struct Context {
    cl: &'static OpenCl,
    device: Handle,
    context: Handle,
    program: Handle,
    timed_queue: Handle,
    /// Keeping time stamps would add to the cost of a launch.
    plain_queue: Handle,
}

/// Doubles on the device.
#[derive(Clone, Copy)]
pub struct Buffer(Handle);

/// A kernel with its arguments.
pub struct Kernel {
    handle: Handle,
    pub largest_group: usize,
}

#[derive(Clone, Copy)]
pub struct Range {
    pub items: usize,
    pub group: usize,
}

impl Context {
    fn allocate(&self, flags: u64, doubles: usize) -> Result<Handle> {
        // SAFETY: no memory of the host's is passed.
        created("clCreateBuffer", |code| unsafe {
            (self.cl.clCreateBuffer)(self.context, flags, 8 * doubles, null_mut(), code)
        })
    }

    pub fn buffer(&self, doubles: usize) -> Result<Buffer> {
        self.allocate(MEM_READ_WRITE, doubles).map(Buffer)
    }

    /// Host memory that the driver has pinned, as a tuned program would use for its transfers.
    pub fn pinned(&self, doubles: usize) -> Result<&'static mut [f64]> {
        let buffer = self.allocate(MEM_READ_WRITE | MEM_ALLOC_HOST_PTR, doubles)?;
        // SAFETY: the whole buffer is mapped before the call returns, stays mapped, and is used by nothing else.
        unsafe {
            let map = self.cl.clEnqueueMapBuffer;
            let start = created("clEnqueueMapBuffer", |code| {
                map(self.timed_queue, buffer, BLOCKING, MAP_READ_WRITE, 0, 8 * doubles, 0, null(), null_mut(), code)
            })?;
            start.write_bytes(0, doubles);
            Ok(std::slice::from_raw_parts_mut(start, doubles))
        }
    }

    pub fn kernel(&self, name: &str, arguments: &[Buffer]) -> Result<Kernel> {
        let name = CString::new(name).unwrap_or_default();
        // SAFETY: the name is a C string, each argument is a buffer's handle, and the answer has the room that it says.
        unsafe {
            let handle = created("clCreateKernel", |code| (self.cl.clCreateKernel)(self.program, name.as_ptr(), code))?;
            for (index, Buffer(buffer)) in (0..).zip(arguments) {
                checked("clSetKernelArg", (self.cl.clSetKernelArg)(handle, index, size_of::<Handle>(), buffer))?;
            }
            let ask = self.cl.clGetKernelWorkGroupInfo;
            let largest =
                answer(|size, value| ask(handle, self.device, KERNEL_WORK_GROUP_SIZE, size, value, null_mut()));
            Ok(Kernel { handle, largest_group: usize::from_ne_bytes(first(largest)) })
        }
    }

    fn finish(&self, queue: Handle) -> Result<()> {
        // SAFETY: the queue is one of this context's.
        checked("clFinish", unsafe { (self.cl.clFinish)(queue) })
    }

    /// The seconds that the device gives for one command, which is over when this returns.
    fn timed(&self, call: &str, enqueue: impl FnOnce(Handle, *mut Handle) -> i32) -> Result<f64> {
        let (mut event, mut stamps) = (null_mut(), [0u64; 2]);
        checked(call, enqueue(self.timed_queue, &raw mut event))?;
        self.finish(self.timed_queue)?;
        // SAFETY: the event is the command's, a stamp is eight bytes, and the event is not used after its release.
        unsafe {
            for (what, stamp) in [PROFILING_START, PROFILING_END].into_iter().zip(&mut stamps) {
                checked(
                    "clGetEventProfilingInfo",
                    (self.cl.clGetEventProfilingInfo)(event, what, 8, stamp, null_mut()),
                )?;
            }
            (self.cl.clReleaseEvent)(event);
        }
        Ok(stamps[1].saturating_sub(stamps[0]) as f64 / 1e9)
    }

    fn enqueue(&self, queue: Handle, kernel: &Kernel, range: Range, event: *mut Handle) -> i32 {
        // SAFETY: the sizes are those of one dimension. A range past a buffer's end harms only this process's measurement.
        unsafe {
            (self.cl.clEnqueueNDRangeKernel)(
                queue,
                kernel.handle,
                1,
                null(),
                &range.items,
                &range.group,
                0,
                null(),
                event,
            )
        }
    }

    pub fn run(&self, kernel: &Kernel, range: Range) -> Result<f64> {
        self.timed("clEnqueueNDRangeKernel", |queue, event| self.enqueue(queue, kernel, range, event))
    }

    /// Launches a kernel so many times, and then waits.
    pub fn launch(&self, kernel: &Kernel, range: Range, times: usize) -> Result<()> {
        (0..times).try_for_each(|_| {
            checked("clEnqueueNDRangeKernel", self.enqueue(self.plain_queue, kernel, range, null_mut()))
        })?;
        self.finish(self.plain_queue)
    }

    pub fn copy(&self, from: Buffer, to: Buffer, doubles: usize) -> Result<f64> {
        // SAFETY: the driver checks the lengths against the buffers'.
        self.timed("clEnqueueCopyBuffer", |queue, event| unsafe {
            (self.cl.clEnqueueCopyBuffer)(queue, from.0, to.0, 0, 0, 8 * doubles, 0, null(), event)
        })
    }

    pub fn read(&self, from: Buffer, first: usize, to: &mut [f64]) -> Result<f64> {
        let read = self.cl.clEnqueueReadBuffer;
        // SAFETY: the call blocks until it has filled the slice, whose length it is given.
        self.timed("clEnqueueReadBuffer", |queue, event| unsafe {
            read(queue, from.0, BLOCKING, 8 * first, size_of_val(to), to.as_mut_ptr(), 0, null(), event)
        })
    }

    pub fn write(&self, from: &[f64], to: Buffer) -> Result<f64> {
        let write = self.cl.clEnqueueWriteBuffer;
        // SAFETY: the call blocks until it has read the slice, whose length it is given.
        self.timed("clEnqueueWriteBuffer", |queue, event| unsafe {
            write(queue, to.0, BLOCKING, 0, size_of_val(from), from.as_ptr(), 0, null(), event)
        })
    }
}
