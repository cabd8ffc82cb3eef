//! The little of OpenCL 1.2 that the probe needs. `cl3` loads the library at run time. All of the probe's `unsafe` is here.
//!
//! Nothing but events is ever released: each device is measured by a process of its own, which then ends.

use crate::machine::gpus::PciAddress;
use crate::record::GpuFailure;
use cl3::command_queue::{self, CL_BLOCKING, CL_QUEUE_PROFILING_ENABLE};
use cl3::error_codes::DLOPEN_FUNCTION_NOT_AVAILABLE;
use cl3::types::{cl_command_queue, cl_context, cl_device_id, cl_event, cl_kernel, cl_mem, cl_platform_id, cl_program};
use cl3::{context, device, event, kernel, memory, platform, program};
use std::ffi::CString;
use std::ptr::{null, null_mut};

pub type Result<T> = std::result::Result<T, GpuFailure>;
/// The error is OpenCL's code.
type Answer<T> = std::result::Result<T, i32>;

fn checked<T>(call: &str, answer: Answer<T>) -> Result<T> {
    answer.map_err(|code| GpuFailure::Refused { call: call.into(), code })
}

fn text(bytes: &[u8]) -> String {
    crate::text::one_line(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).trim())
}

/// Zero where the answer is shorter, as when the driver does not know the question.
fn bytes_at<const N: usize>(bytes: &[u8], start: usize) -> [u8; N] {
    std::array::from_fn(|at| bytes.get(start + at).copied().unwrap_or(0))
}

/// From the standard's four words of domain, bus, device and function, or else from AMD's older structure.
fn pci_address(standard: &[u8], amd: &[u8]) -> Option<PciAddress> {
    const AMD_PCIE: u32 = 1;
    let words = [0, 4, 8, 12].map(|start| u32::from_ne_bytes(bytes_at(standard, start)));
    if words != [0; 4] {
        let [domain, bus, device, function] = words;
        return Some(PciAddress { domain: Some(domain), bus, device, function });
    }
    let [bus, device, function] = bytes_at(amd, 21).map(u32::from);
    (u32::from_ne_bytes(bytes_at(amd, 0)) == AMD_PCIE).then_some(PciAddress { domain: None, bus, device, function })
}

pub struct Device {
    handle: cl_device_id,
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

/// Of all platforms.
pub fn devices() -> Result<Vec<Device>> {
    let platforms = platform::get_platform_ids().ok().filter(|all| !all.is_empty()).ok_or(GpuFailure::NoDriver)?;
    let of_platform = |&platform: &cl_platform_id| {
        let handles = device::get_device_ids(platform, device::CL_DEVICE_TYPE_ALL).unwrap_or_default();
        handles.into_iter().map(move |handle| Device::describe(platform, handle))
    };
    Ok(platforms.iter().flat_map(of_platform).collect())
}

impl Device {
    fn describe(platform: cl_platform_id, handle: cl_device_id) -> Self {
        let about = |what| device::get_device_data(handle, what).unwrap_or_default();
        let long = |what| u64::from_ne_bytes(bytes_at(&about(what), 0));
        // AMD's device name is that of the instruction set, which products of different speeds share.
        let board = text(&about(device::CL_DEVICE_BOARD_NAME_AMD));
        Self {
            handle,
            name: if board.is_empty() { text(&about(device::CL_DEVICE_NAME)) } else { board },
            platform: text(&platform::get_platform_data(platform, platform::CL_PLATFORM_NAME).unwrap_or_default()),
            driver: text(&about(device::CL_DRIVER_VERSION)),
            address: pci_address(&about(device::CL_DEVICE_PCI_BUS_INFO_KHR), &about(device::CL_DEVICE_TOPOLOGY_AMD)),
            is_gpu: long(device::CL_DEVICE_TYPE) & device::CL_DEVICE_TYPE_GPU != 0,
            has_doubles: long(device::CL_DEVICE_DOUBLE_FP_CONFIG) != 0,
            uses_host_memory: long(device::CL_DEVICE_HOST_UNIFIED_MEMORY) != 0,
            compute_units: u32::from_ne_bytes(bytes_at(&about(device::CL_DEVICE_MAX_COMPUTE_UNITS), 0)),
            memory_bytes: long(device::CL_DEVICE_GLOBAL_MEM_SIZE),
            largest_buffer_bytes: long(device::CL_DEVICE_MAX_MEM_ALLOC_SIZE),
            cache_bytes: long(device::CL_DEVICE_GLOBAL_MEM_CACHE_SIZE),
        }
    }

    /// Opens the device, and compiles the source for it.
    pub fn open(&self, source: &str) -> Result<Context> {
        let device = self.handle;
        let context = checked("clCreateContext", context::create_context(&[device], null(), None, null_mut()))?;
        let program = checked("clCreateProgramWithSource", program::create_program_with_source(context, &[source]))?;
        checked("clBuildProgram", program::build_program(program, &[device], c"", None, null_mut()))?;
        let queue = |options| {
            // SAFETY: the context was made for this device.
            checked("clCreateCommandQueue", unsafe { command_queue::create_command_queue(context, device, options) })
        };
        Ok(Context { device, context, program, timed_queue: queue(CL_QUEUE_PROFILING_ENABLE)?, plain_queue: queue(0)? })
    }
}

pub struct Context {
    device: cl_device_id,
    context: cl_context,
    program: cl_program,
    timed_queue: cl_command_queue,
    /// Keeping time stamps would add to the cost of a launch.
    plain_queue: cl_command_queue,
}

/// Doubles on the device.
#[derive(Clone, Copy)]
pub struct Buffer(cl_mem);

/// A kernel with its arguments.
pub struct Kernel {
    handle: cl_kernel,
    pub largest_group: usize,
}

#[derive(Clone, Copy)]
pub struct Range {
    pub items: usize,
    pub group: usize,
}

impl Context {
    fn allocate(&self, flags: u64, doubles: usize) -> Result<cl_mem> {
        // SAFETY: no memory of the host's is passed.
        checked("clCreateBuffer", unsafe { memory::create_buffer(self.context, flags, 8 * doubles, null_mut()) })
    }

    pub fn buffer(&self, doubles: usize) -> Result<Buffer> {
        self.allocate(memory::CL_MEM_READ_WRITE, doubles).map(Buffer)
    }

    /// Host memory that the driver has pinned, as a tuned program would use for its transfers.
    pub fn pinned(&self, doubles: usize) -> Result<&'static mut [f64]> {
        let buffer = self.allocate(memory::CL_MEM_READ_WRITE | memory::CL_MEM_ALLOC_HOST_PTR, doubles)?;
        let (queue, access, mut start) = (self.timed_queue, memory::CL_MAP_READ | memory::CL_MAP_WRITE, null_mut());
        // SAFETY: the whole buffer is mapped before the call returns, stays mapped, and is used by nothing else.
        unsafe {
            let map = command_queue::enqueue_map_buffer;
            checked(
                "clEnqueueMapBuffer",
                map(queue, buffer, CL_BLOCKING, access, 0, 8 * doubles, &mut start, 0, null()),
            )?;
            start.cast::<f64>().write_bytes(0, doubles);
            Ok(std::slice::from_raw_parts_mut(start.cast(), doubles))
        }
    }

    pub fn kernel(&self, name: &str, arguments: &[Buffer]) -> Result<Kernel> {
        let handle =
            checked("clCreateKernel", kernel::create_kernel(self.program, &CString::new(name).unwrap_or_default()))?;
        for (index, Buffer(buffer)) in (0..).zip(arguments) {
            let value = std::ptr::from_ref(buffer).cast();
            // SAFETY: the value is a buffer's handle, and has that size.
            checked("clSetKernelArg", unsafe { kernel::set_kernel_arg(handle, index, size_of::<cl_mem>(), value) })?;
        }
        let largest = kernel::get_kernel_work_group_data(handle, self.device, kernel::CL_KERNEL_WORK_GROUP_SIZE);
        Ok(Kernel { handle, largest_group: usize::from_ne_bytes(bytes_at(&largest.unwrap_or_default(), 0)) })
    }

    /// The seconds that the device gives for one command, which is over when this returns.
    fn timed(&self, call: &str, enqueue: impl FnOnce(cl_command_queue) -> Answer<cl_event>) -> Result<f64> {
        let command = checked(call, enqueue(self.timed_queue))?;
        checked("clFinish", command_queue::finish(self.timed_queue))?;
        let stamp =
            |what| checked("clGetEventProfilingInfo", event::get_event_profiling_info(command, what)).map(u64::from);
        let nanos = stamp(event::CL_PROFILING_COMMAND_END)?.saturating_sub(stamp(event::CL_PROFILING_COMMAND_START)?);
        // SAFETY: the event is not used again.
        checked("clReleaseEvent", unsafe { event::release_event(command) })?;
        Ok(nanos as f64 / 1e9)
    }

    pub fn run(&self, kernel: &Kernel, Range { items, group }: Range) -> Result<f64> {
        // SAFETY: the sizes are those of one dimension. A range past a buffer's end harms only this process's measurement.
        self.timed("clEnqueueNDRangeKernel", |queue| unsafe {
            command_queue::enqueue_nd_range_kernel(queue, kernel.handle, 1, null(), &items, &group, 0, null())
        })
    }

    /// Launches a kernel so many times, and then waits. `cl3`'s own function would make an event for each, which takes time.
    pub fn launch(&self, kernel: &Kernel, Range { items, group }: Range, times: usize) -> Result<()> {
        let (library, queue) = (cl3::load_library().as_ref().map_err(|_| GpuFailure::NoDriver)?, self.plain_queue);
        for _ in 0..times {
            let code =
                library.clEnqueueNDRangeKernel(queue, kernel.handle, 1, null(), &items, &group, 0, null(), null_mut());
            let code = code.unwrap_or(DLOPEN_FUNCTION_NOT_AVAILABLE);
            checked("clEnqueueNDRangeKernel", if code == 0 { Ok(()) } else { Err(code) })?;
        }
        checked("clFinish", command_queue::finish(queue))
    }

    pub fn copy(&self, from: Buffer, to: Buffer, doubles: usize) -> Result<f64> {
        // SAFETY: the driver checks the lengths against the buffers'.
        self.timed("clEnqueueCopyBuffer", |queue| unsafe {
            command_queue::enqueue_copy_buffer(queue, from.0, to.0, 0, 0, 8 * doubles, 0, null())
        })
    }

    pub fn read(&self, from: Buffer, first: usize, to: &mut [f64]) -> Result<f64> {
        let (bytes, to) = (size_of_val(to), to.as_mut_ptr().cast());
        // SAFETY: the call blocks until it has filled the slice, whose length it is given.
        self.timed("clEnqueueReadBuffer", |queue| unsafe {
            command_queue::enqueue_read_buffer(queue, from.0, CL_BLOCKING, 8 * first, bytes, to, 0, null())
        })
    }

    pub fn write(&self, from: &[f64], to: Buffer) -> Result<f64> {
        let (bytes, from) = (size_of_val(from), from.as_ptr().cast());
        // SAFETY: the call blocks until it has read the slice, whose length it is given.
        self.timed("clEnqueueWriteBuffer", |queue| unsafe {
            command_queue::enqueue_write_buffer(queue, to.0, CL_BLOCKING, 0, bytes, from, 0, null())
        })
    }
}
